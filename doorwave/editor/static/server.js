// Requests to the server. Addresses are relative, so they carry this page's secret.

const STOPPED =
  "The server has stopped. Your work is still here: press Download, or run doorwave edit again, " +
  "which restores it.";

export async function ask(action, body = {}) {
  let response;
  try {
    response = await fetch(action, { method: "POST", body: JSON.stringify(body) });
  } catch {
    throw new Error(STOPPED);
  }
  if (response.status === 403) throw new Error(STOPPED); // a later server, with another secret
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Messages from two sources share one box: `source` lets each take back only its own.
export function say(text, { fault = false, source = "" } = {}) {
  const box = document.getElementById("message");
  if (!text && box.dataset.source !== source) return;
  Object.assign(box, { textContent: text, hidden: !text, className: fault ? "fault" : "" });
  box.dataset.source = source;
}

// Wraps an action so that its failure is shown.
export const reporting = (action) => async (...given) => {
  try {
    await action(...given);
  } catch (error) {
    say(error.message, { fault: true });
  }
};
