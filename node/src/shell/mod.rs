//! The SQL shell.
//!
//! Lines come from the `prompt` or a `script`. The `splitter` cuts them into statements, the
//! `session` runs those, and the `printer` writes their results. Nothing holds a whole script or a
//! whole result.

mod local_file;
mod printer;
mod prompt;
mod script;
mod session;
mod spelling;
mod splitter;

pub use self::printer::Format;
pub use self::prompt::converse;
pub use self::script::{OnError, run_script};
pub use self::session::Style;

const HELP: &str = r"End a statement with ; or \g, or with \G to see a line for each value.
  \c, Ctrl-C     drop the statement being typed
  Ctrl-C         stop the statement that is running
  Ctrl-R         search the history
  use NAME       change the database
  delimiter END  end statements with END
  quit, Ctrl-D   leave";
