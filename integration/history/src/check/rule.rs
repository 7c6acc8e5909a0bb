//! The rules that a history is judged by, and the levels at which each is promised.

use crate::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    Linearizable,
    Fresh,
    VersionBound,
    TimeBound,
    Window,
    SessionOrder,
    Converge,
    Prefix,
    MonotonicReads,
    MonotonicWrites,
    ReadYourWrites,
    Provenance,
    Set,
    Counter,
    BankTotal,
    Checksums,
    LiveRowKept,
    Refresh,
    ExpiredRowHidden,
    NoResurrection,
    TtlCounters,
    Activity,
    FewUnknowns,
    FaultsLanded,
    Resizes,
    NoExit,
    NoUnexpectedError,
}

impl Rule {
    /// Where a rule is not promised, what goes against it is an anomaly: counted, but legal.
    pub(crate) fn is_promised_at(self, level: Option<Level>) -> bool {
        match (self, level) {
            (Self::Fresh, Some(level)) => level == Level::Strong,
            (Self::MonotonicReads | Self::ReadYourWrites, Some(level)) => {
                !matches!(level, Level::ConsistentPrefix | Level::Eventual)
            }
            _ => true,
        }
    }

    /// The guarantee that the rule is part of.
    pub(crate) fn guarantee(self) -> &'static str {
        match self {
            Self::Linearizable
            | Self::Fresh
            | Self::VersionBound
            | Self::TimeBound
            | Self::Window
            | Self::SessionOrder
            | Self::Converge => "Total order",
            Self::Prefix => "Consistent prefix",
            Self::MonotonicReads => "Monotonic reads",
            Self::MonotonicWrites => "Monotonic writes",
            Self::ReadYourWrites => "Read your writes",
            Self::Provenance | Self::Set | Self::Counter | Self::BankTotal | Self::Checksums => {
                "Integrity"
            }
            Self::LiveRowKept
            | Self::Refresh
            | Self::ExpiredRowHidden
            | Self::NoResurrection
            | Self::TtlCounters => "Expiry",
            Self::Activity
            | Self::FewUnknowns
            | Self::FaultsLanded
            | Self::Resizes
            | Self::NoExit
            | Self::NoUnexpectedError => "A valid run",
        }
    }

    pub(crate) fn statement(self) -> &'static str {
        match self {
            Self::Linearizable => "A register is linearizable",
            Self::Fresh => "A read sees every acknowledged write",
            Self::VersionBound => "A read is at most K versions behind",
            Self::TimeBound => "A read is at most t behind",
            Self::Window => "Reads are in order outside the staleness window",
            Self::SessionOrder => "A session's operations are in log order",
            Self::Converge => "After healing, every node returns the same rows",
            Self::Prefix => "A scan shows a prefix of the writes",
            Self::MonotonicReads => "Reads never go back",
            Self::MonotonicWrites => "A session's writes appear in order",
            Self::ReadYourWrites => "A session sees its own writes",
            Self::Provenance => "Every value read was written",
            Self::Set => "No acknowledged insert is lost",
            Self::Counter => "Each increment counts once",
            Self::BankTotal => "Transfers keep the total",
            Self::Checksums => "Replicas have the same checksum",
            Self::LiveRowKept => "No live row is lost",
            Self::Refresh => "A refreshed row survives the sweep",
            Self::ExpiredRowHidden => "No expired row is shown",
            Self::NoResurrection => "No expired row comes back",
            Self::TtlCounters => "Tasks delete and count exactly",
            Self::Activity => "Every kind of operation succeeded, before faults and after",
            Self::FewUnknowns => "Most writes have a known outcome",
            Self::FaultsLanded => "Every kind of fault had an effect",
            Self::Resizes => "Every addition and removal of a node was completed",
            Self::NoExit => "No node stopped unasked",
            Self::NoUnexpectedError => "Every error is one that a fault explains",
        }
    }
}
