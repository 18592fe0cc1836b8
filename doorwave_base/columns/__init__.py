"""The columns of users' tables, as scan tables and door logs both read them.

`roles` says what a column's name means, and `cells` and `times` what its values mean.
"""
