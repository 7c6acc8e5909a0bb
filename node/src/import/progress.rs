//! The progress bar, which shows how far into the file the current pass is.
//!
//! indicatif's own wrapper smooths over seeks, and so runs past the end of a file that is reread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Tracked {
    file: File,
    pub bar: ProgressBar,
}

impl Tracked {
    pub fn new(file: File) -> Result<Self> {
        let style =
            ProgressStyle::with_template("{msg:9} {bar:40} {bytes}/{total_bytes}, {eta} left")?;
        let bar = ProgressBar::new(file.metadata()?.len());
        Ok(Self { file, bar: bar.with_style(style).with_finish(ProgressFinish::AndClear) })
    }
}

impl Read for Tracked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&bytes| self.bar.inc(bytes as u64))
    }
}

impl Seek for Tracked {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).inspect(|&position| self.bar.set_position(position))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn each_pass_counts_from_the_start() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[0; 100]).unwrap();
        let mut file = Tracked::new(file).unwrap();
        for bytes in [100, 10, 100] {
            file.rewind().unwrap();
            file.read_exact(&mut vec![0; bytes]).unwrap();
            assert_eq!(file.bar.position(), bytes as u64);
        }
    }
}
