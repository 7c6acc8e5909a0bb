//! Rows of text, drawn as the MySQL client draws them.

use std::fmt;

use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    pub columns: Vec<String>,
    /// Each has a cell for each column.
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// The cells under a heading, or none if there is no such heading.
    pub fn column(&self, name: &str) -> Vec<&str> {
        let index = self.columns.iter().position(|column| column == name);
        self.rows.iter().filter_map(|row| Some(row.get(index?)?.as_str())).collect()
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let aligned = |line: &Vec<String>| -> Vec<_> {
            let align = |cell: &str| cell.parse::<i128>().map_or(Align::Left, |_| Align::Right);
            line.iter().map(|cell| (cell.clone(), align(cell))).collect()
        };
        let (head, rows) = (aligned(&self.columns), self.rows.iter().map(aligned));
        let mut frame = Frame::default();
        frame.fit(&head);
        rows.clone().for_each(|row| frame.fit(&row));
        writeln!(f, "{}", frame.head(&head))?;
        rows.into_iter().try_for_each(|row| writeln!(f, "{}", frame.row(&row)))?;
        f.write_str(&frame.rule())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Align {
    Left,
    Right,
}

/// The widths of a table's columns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Frame(Vec<usize>);

impl Frame {
    /// A wider cell sticks out, so that one huge value does not pad every row.
    const WIDTH_MAX: usize = 256;

    pub fn fit(&mut self, row: &[(String, Align)]) {
        self.0.resize(row.len(), 0);
        for (width, (text, _)) in self.0.iter_mut().zip(row) {
            let widest = text.split('\n').map(UnicodeWidthStr::width).max().unwrap_or(0);
            *width = widest.clamp(*width, Self::WIDTH_MAX);
        }
    }

    pub fn rule(&self) -> String {
        self.0.iter().map(|width| format!("+{}", "-".repeat(width + 2))).collect::<String>() + "+"
    }

    pub fn head(&self, headings: &[(String, Align)]) -> String {
        format!("{rule}\n{}\n{rule}", self.row(headings), rule = self.rule())
    }

    /// A cell of several lines has a `+` after each that goes on.
    pub fn row(&self, row: &[(String, Align)]) -> String {
        let mut cells: Vec<_> = row.iter().map(|(text, _)| text.split('\n').peekable()).collect();
        let mut drawn = String::new();
        loop {
            for ((lines, (_, align)), width) in cells.iter_mut().zip(row).zip(&self.0) {
                let line = lines.next().unwrap_or_default();
                let padding = " ".repeat(width.saturating_sub(line.width()));
                let end = if lines.peek().is_some() { "+" } else { " " };
                drawn.extend(match align {
                    Align::Left => ["| ", line, &padding, end],
                    Align::Right => ["| ", &padding, line, end],
                });
            }
            if cells.iter_mut().all(|lines| lines.peek().is_none()) {
                return drawn + "|";
            }
            drawn += "|\n";
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_right_and_wide_letters_count_twice() {
        let line = |cells: [&str; 2]| cells.map(String::from).to_vec();
        let rows = vec![line(["过期", "-1"]), line(["k\nl", "200"])];
        let grid = Grid { columns: line(["a", "n"]), rows };
        let expected = "\
+------+-----+
| a    | n   |
+------+-----+
| 过期 |  -1 |
| k   +| 200 |
| l    |     |
+------+-----+";
        assert_eq!(grid.to_string(), expected);
    }
}
