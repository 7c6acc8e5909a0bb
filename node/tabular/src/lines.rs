//! A choice of a file's lines, such as `2-500,900-`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// The ranges ascend, and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lines(Vec<RangeInclusive<u64>>);

impl Lines {
    /// Stands for the last line of any file.
    pub const END: u64 = u64::MAX;

    pub fn all() -> Self {
        Self(vec![1..=Self::END])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, line: u64) -> bool {
        self.0.iter().any(|range| range.contains(&line))
    }

    /// The last line that is chosen, or 0.
    pub fn last(&self) -> u64 {
        self.0.last().map_or(0, |range| *range.end())
    }

    pub fn add(&mut self, lines: RangeInclusive<u64>) {
        self.0.push(lines);
        self.0.sort_by_key(|range| *range.start());
        self.0.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
    }

    pub fn join(&mut self, others: &Self) {
        others.0.iter().for_each(|lines| self.add(lines.clone()));
    }

    pub fn without(&self, others: &Self) -> Self {
        let cut = |ranges: Vec<RangeInclusive<u64>>, hole: &RangeInclusive<u64>| {
            let parts = ranges.into_iter().flat_map(|range| {
                let (start, end) = range.into_inner();
                let before = hole.start().checked_sub(1).map(|last| start..=end.min(last));
                let after = hole.end().checked_add(1).map(|first| start.max(first)..=end);
                [before, after]
            });
            parts.flatten().filter(|part| !part.is_empty()).collect()
        };
        Self(others.0.iter().fold(self.0.clone(), cut))
    }

    pub fn within(&self, others: &Self) -> Self {
        self.without(&self.without(others))
    }
}

impl FromStr for Lines {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |digits: &str, open| if digits.is_empty() { Ok(open) } else { digits.parse() };
        let mut lines = Self::default();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (bound(first, 1), bound(last, Self::END)) {
                (Ok(first @ 1..), Ok(last)) if first <= last && !part.is_empty() => {
                    lines.add(first..=last);
                }
                _ => return Err(format!("'{part}' is not a range of lines such as 2-500 or 900-")),
            }
        }
        Ok(lines)
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |range: &RangeInclusive<u64>| match (*range.start(), *range.end()) {
            (first, Self::END) => format!("{first}-"),
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        f.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Lines {
        text.parse().unwrap()
    }

    #[test]
    fn ranges_merge_and_subtract() {
        assert_eq!(lines("9-,-3,4,6-7,6").to_string(), "1-4,6-7,9-");
        assert_eq!(Lines::all().without(&lines("1-4,6-7")).to_string(), "5,8-");
        assert_eq!(lines("2-9").without(&lines("5-")).to_string(), "2-4");
        assert_eq!(lines("2-9").within(&lines("1-3,8-")).to_string(), "2-3,8-9");
        for bad in ["", "0", "5-2", "1,,2", "a"] {
            assert!(bad.parse::<Lines>().is_err(), "{bad}");
        }
    }
}
