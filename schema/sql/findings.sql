-- What the daemon's rules have found. A finding goes with the last of the profiles that it came from.

CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    rule TEXT NOT NULL,
    source TEXT NOT NULL, -- The rule's selector.
    axis TEXT NOT NULL, -- The label of its --by; empty for steps of time.
    found INTEGER NOT NULL, -- Unix nanoseconds.
    time INTEGER NOT NULL, -- Of the point at which the change starts,
    point TEXT NOT NULL, -- and its label value, or that time as text.
    name TEXT NOT NULL,
    verdict TEXT NOT NULL,
    summary TEXT NOT NULL,
    members TEXT NOT NULL, -- Of the finding's JSON object, without the braces.
    delivery INTEGER NOT NULL -- To the webhook: 0 not wanted, 1 pending, 2 done.
);
