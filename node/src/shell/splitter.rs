//! Cuts lines of input into statements and the shell's own commands.
//!
//! It works on bytes, since dumps put raw ones between quotes. Block comments within a statement
//! are kept, since they may be hints or be executable. Other comments are dropped.

#[derive(Debug, PartialEq, Eq)]
pub enum Input {
    Statement(Statement),
    Help,
    Quit,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Statement {
    pub text: Vec<u8>,
    /// Where it starts.
    pub line: u64,
    /// Whether it ended in `\G`.
    pub is_vertical: bool,
}

#[derive(Debug)]
pub struct Splitter {
    delimiter: Vec<u8>,
    lines: u64,
    /// The statement so far, from its first token.
    text: Vec<u8>,
    first_line: u64,
    quote: Option<u8>,
    comment: Option<Comment>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Comment {
    Plain,
    /// Quotes count inside it.
    Executable,
}

impl Default for Splitter {
    fn default() -> Self {
        let delimiter = b";".into();
        Self { delimiter, lines: 0, text: Vec::new(), first_line: 0, quote: None, comment: None }
    }
}

impl Splitter {
    /// Takes a line without its end, and returns what it completes.
    pub fn push(&mut self, line: &[u8]) -> Vec<Input> {
        self.lines += 1;
        if self.unfinished().is_none()
            && let Some(inputs) = self.command(line)
        {
            return inputs;
        }
        let (mut inputs, mut rest) = (Vec::new(), line);
        while !rest.is_empty() {
            if self.unfinished().is_none() {
                self.first_line = self.lines;
            }
            let length = match (self.quote, self.comment) {
                (Some(quote), _) => self.quoted(rest, quote),
                (None, Some(Comment::Plain)) => self.commented(rest),
                (None, _) => self.code(rest, &mut inputs),
            };
            rest = &rest[length..];
        }
        self.continue_with(b"\n");
        inputs
    }

    /// What is open, and the line that its statement starts on.
    pub fn unfinished(&self) -> Option<(Open, u64)> {
        let open = match (self.quote, self.comment) {
            (Some(quote), _) => Open::Quote(quote.into()),
            (None, Some(_)) => Open::Comment,
            (None, None) if self.text.is_empty() => return None,
            (None, None) => Open::Statement,
        };
        Some((open, self.first_line))
    }

    pub fn pending_bytes(&self) -> usize {
        self.text.len()
    }

    /// Ends the statement here, if one has begun.
    pub fn take(&mut self, is_vertical: bool) -> Option<Input> {
        (self.quote, self.comment) = (None, None);
        let mut text = std::mem::take(&mut self.text);
        text.truncate(text.trim_ascii_end().len());
        let statement = Statement { text, line: self.first_line, is_vertical };
        (!statement.text.is_empty()).then_some(Input::Statement(statement))
    }

    /// The commands that are a line by themselves, and need no delimiter.
    fn command(&mut self, line: &[u8]) -> Option<Vec<Input>> {
        let words = str::from_utf8(line.get(..256).map_or(line, |_| b"")).ok()?;
        let words: Vec<&str> = words.split_ascii_whitespace().collect();
        let (name, arguments) = words.split_first()?;
        Some(match (name.to_ascii_lowercase().trim_end_matches(';'), arguments) {
            ("quit" | "exit", []) => vec![Input::Quit],
            ("help" | "?", []) => vec![Input::Help],
            ("delimiter", [delimiter]) => {
                self.delimiter = delimiter.as_bytes().into();
                Vec::new()
            }
            ("use", [name]) if name.chars().all(|c| c.is_alphanumeric() || "_`".contains(c)) => {
                (self.text, self.first_line) = (line.trim_ascii().into(), self.lines);
                self.take(false).into_iter().collect()
            }
            _ => return None,
        })
    }

    // Each of these takes a piece from the start of `rest`, and returns its length.

    fn quoted(&mut self, rest: &[u8], quote: u8) -> usize {
        let is_special = |byte: &u8| *byte == quote || (*byte == b'\\' && quote != b'`');
        let length = match rest.iter().position(is_special) {
            Some(at) if rest[at] == quote => {
                self.quote = None;
                at + 1
            }
            Some(at) => rest.len().min(at + 2),
            None => rest.len(),
        };
        self.text.extend(&rest[..length]);
        length
    }

    fn commented(&mut self, rest: &[u8]) -> usize {
        let end = rest.windows(2).position(|pair| pair == b"*/");
        self.comment.take_if(|_| end.is_some());
        self.continue_with(&rest[..end.map_or(rest.len(), |at| at + 2)])
    }

    fn code(&mut self, rest: &[u8], inputs: &mut Vec<Input>) -> usize {
        let in_comment = self.comment.is_some();
        if !in_comment && rest.starts_with(&self.delimiter) {
            inputs.extend(self.take(false));
            return self.delimiter.len();
        }
        // A line of an old Macintosh file ends in CR alone.
        let to_line_end = || rest.iter().position(|&byte| byte == b'\r').unwrap_or(rest.len());
        let length = match rest {
            [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ', ..] => return to_line_end(),
            [b'/', b'/', ..] if self.text.is_empty() => return to_line_end(),
            [b'\\', command @ (b'g' | b'G' | b'c' | b'q' | b'h' | b'?'), ..] if !in_comment => {
                let statement = self.take(*command == b'G');
                inputs.extend(match command {
                    b'g' | b'G' => statement,
                    b'c' => None,
                    b'q' => Some(Input::Quit),
                    _ => Some(Input::Help),
                });
                return 2;
            }
            [b'/', b'*', b'!', ..] | [b'/', b'*', b'T', b'!', ..] => {
                self.comment = Some(Comment::Executable);
                2
            }
            [b'/', b'*', ..] if !in_comment => {
                self.comment = Some(Comment::Plain);
                return self.continue_with(b"/*");
            }
            [b'*', b'/', ..] if in_comment => {
                self.comment = None;
                2
            }
            [b' ' | b'\t'..=b'\r', ..] => return self.continue_with(&rest[..1]),
            [quote @ (b'\'' | b'"' | b'`'), ..] => {
                self.quote = Some(*quote);
                1
            }
            _ => 1,
        };
        self.text.extend(&rest[..length]);
        length
    }

    /// Adds what may be within a statement, but starts none.
    fn continue_with(&mut self, filler: &[u8]) -> usize {
        if !self.text.is_empty() {
            self.text.extend(filler);
        }
        filler.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Open {
    Statement,
    Quote(char),
    Comment,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(script: &str) -> Vec<String> {
        let mut splitter = Splitter::default();
        let inputs = script.split('\n').flat_map(|line| splitter.push(line.as_bytes()));
        let spell = |input| match input {
            Input::Statement(Statement { text, line, is_vertical }) => {
                let text = String::from_utf8(text).unwrap();
                format!("{line}: {text}{}", if is_vertical { " (vertical)" } else { "" })
            }
            other => format!("{other:?}"),
        };
        let mut spelled: Vec<_> = inputs.map(spell).collect();
        spelled.extend(splitter.unfinished().map(|(open, line)| format!("{line}: {open:?}")));
        spelled
    }

    #[test]
    fn delimiters_do_not_count_in_quotes_or_comments() {
        let quotes = r#"a ';\';'';', ";\G", `;\`"#;
        assert_eq!(
            split(&format!("{quotes};b\\G")),
            [format!("1: {quotes}"), "1: b (vertical)".into()]
        );
        assert_eq!(split("a -- it's;\n# ;\n1--2;;"), ["1: a \n\n1--2"]);
        assert_eq!(
            split("/* it's\n; */\na /*+ H(;) */ 'x\n--\n';"),
            ["3: a /*+ H(;) */ 'x\n--\n'"]
        );
        assert_eq!(split("/*!40101 a '*/;' */;"), ["1: /*!40101 a '*/;' */"]);
        assert_eq!(split("/*M!999999\\- sandbox */\na; // it's\n-- b\rc;"), ["2: a", "3: c"]);
    }

    #[test]
    fn commands_count_only_between_statements() {
        assert_eq!(
            split("use db\nEXIT;\nselect\nquit\n;"),
            ["1: use db", "Quit", "3: select\nquit"]
        );
        assert_eq!(split("DELIMITER //\na; b//\ndelimiter ;\nc\\cd;"), ["2: a; b", "4: d"]);
    }

    #[test]
    fn what_is_left_open_is_known() {
        assert_eq!(split("a;\n-- end\n"), ["1: a"]);
        assert_eq!(split("\na\n'b;"), ["2: Quote('\\'')"]);
        assert_eq!(split("\n/* a\n"), ["2: Comment"]);
    }
}
