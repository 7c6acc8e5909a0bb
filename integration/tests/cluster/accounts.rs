//! Each kind of statement and request, as each kind of account, on each door.
