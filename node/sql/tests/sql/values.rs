//! Types and functions.

stories!(conversions, dates, documents, numbers, operators, strictness, strings);
