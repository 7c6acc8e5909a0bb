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
        let lines = || std::iter::once(&self.columns).chain(&self.rows);
        let widest = |column: usize| lines().map(|line| line[column].width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.columns.len()).map(widest).collect();
        let rule: String =
            widths.iter().map(|width| format!("+{}", "-".repeat(width + 2))).collect();

        writeln!(f, "{rule}+")?;
        for (number, line) in lines().enumerate() {
            for (cell, width) in line.iter().zip(&widths) {
                let padding = " ".repeat(width - cell.width());
                if cell.parse::<i128>().is_ok() {
                    write!(f, "| {padding}{cell} ")?;
                } else {
                    write!(f, "| {cell}{padding} ")?;
                }
            }
            writeln!(f, "|")?;
            if number == 0 {
                writeln!(f, "{rule}+")?;
            }
        }
        write!(f, "{rule}+")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_right_and_wide_letters_count_twice() {
        let line = |cells: [&str; 2]| cells.map(String::from).to_vec();
        let rows = vec![line(["过期", "-1"]), line(["k", "200"])];
        let grid = Grid { columns: line(["a", "n"]), rows };
        let expected = "\
+------+-----+
| a    | n   |
+------+-----+
| 过期 |  -1 |
| k    | 200 |
+------+-----+";
        assert_eq!(grid.to_string(), expected);
    }
}
