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

// The map has a box of its own, so that its news never hides the answer to what the user did.
export function say(text, { fault = false, box = "message" } = {}) {
  Object.assign(document.getElementById(box), { textContent: text, hidden: !text, className: fault ? "fault" : "" });
}

// Wraps an action so that its failure is shown.
export const reporting = (action) => async (...given) => {
  try {
    await action(...given);
  } catch (error) {
    say(error.message, { fault: true });
  }
};
