//! Where a query's rows come from, a batch at a time.
//!
//! Each page gets a deadline of its own, so a scan may take as long as it keeps moving.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use table::Result;
use table::catalog::Table;
use table::cluster::{Deadline, Reader, Scan};
use table::codec::Keys;
use table::tablet::{Output, Page, ReadRequest, SortColumn};
use table::views::Pages;

use super::Row;
use super::pipeline::Batch;
use crate::plan::Pass;

const MERGED_ROWS_PER_BATCH: usize = 512;
/// How many tablets work on a page at one time, where all of their pages are needed.
const TABLETS_ABREAST: usize = 4;

#[expect(clippy::large_enum_variant, reason = "the largest is the usual one, and is not moved")]
pub enum Feed {
    Given(Vec<Row>),
    View(Pages),
    Tablets(Tablets),
    Groups(Abreast),
    Merge(Merge),
}

impl Feed {
    pub fn of(reader: Reader, table: &Arc<Table>, mut passes: Vec<Pass>) -> Self {
        let Some(mut last) = passes.pop() else { return Self::Given(Vec::new()) };
        let (order, is_alone) = (std::mem::take(&mut last.merge), last.reach.len() < 2);
        if last.request.output.grouping().is_some() {
            let open = |pass| Tablets::new(reader.clone(), Arc::clone(table), pass);
            let waiting = passes.into_iter().chain([last]).map(open).collect();
            return Self::Groups(Abreast { waiting, scans: Vec::new() });
        }
        let tablets = Tablets::new(reader, Arc::clone(table), last);
        match order.is_empty() || is_alone {
            true => Self::Tablets(tablets),
            false => Self::Merge(Merge::new(tablets, order)),
        }
    }

    pub async fn next(&mut self, patience: Duration) -> Result<Batch> {
        Ok(match self {
            Self::Given(rows) => Batch::of(std::mem::take(rows), true),
            Self::View(pages) => match Box::pin(pages.next()).await? {
                Some(rows) => Batch::of(rows, false),
                None => Batch::of(Vec::new(), true),
            },
            Self::Tablets(tablets) => {
                let (partition, page) = tablets.next(patience).await?.unwrap_or_default();
                Batch::of(rows_of(partition, page), tablets.is_finished())
            }
            Self::Groups(abreast) => Box::pin(abreast.next(patience)).await?,
            Self::Merge(merge) => Box::pin(merge.next(patience)).await?,
        })
    }
}

/// Where a page has keys, each row gets [`PICKED_WIDTH`](crate::plan::PICKED_WIDTH) more values.
fn rows_of(partition: usize, Page { mut rows, keys, stored_bytes, .. }: Page) -> Vec<Row> {
    for (row, (key, bytes)) in rows.iter_mut().zip(keys.into_iter().zip(stored_bytes)) {
        row.extend([(partition as u64).into(), key.into_value(), bytes.into()]);
    }
    rows
}

/// Reads one tablet after another.
pub struct Tablets {
    reader: Reader,
    table: Arc<Table>,
    /// A request for each tablet that is still to come.
    requests: Requests,
    current: Option<(usize, Scan)>,
}

type Requests = std::iter::Zip<std::vec::IntoIter<(usize, Keys)>, std::iter::RepeatN<ReadRequest>>;

impl Tablets {
    pub fn new(mut reader: Reader, table: Arc<Table>, Pass { request, reach, .. }: Pass) -> Self {
        reader.ask_ahead(&table, reach.iter().map(|&(partition, _)| partition));
        let copies = std::iter::repeat_n(request, reach.len());
        Self { reader, table, requests: reach.into_iter().zip(copies), current: None }
    }

    fn is_finished(&self) -> bool {
        self.current.is_none() && self.requests.len() == 0
    }

    fn next_scan(&mut self) -> Option<(usize, Scan)> {
        let ((partition, keys), request) = self.requests.next()?;
        let mut request = ReadRequest { keys, ..request };
        if let Output::Trial { partition: own, .. } = &mut request.output {
            *own = partition;
        }
        Some((partition, self.reader.scan(Arc::clone(&self.table), partition, request)))
    }

    /// The next page, and the partition that it is from.
    pub async fn next(&mut self, patience: Duration) -> Result<Option<(usize, Page)>> {
        while let Some((partition, mut scan)) = self.current.take().or_else(|| self.next_scan()) {
            if let Some(page) = scan.next(Deadline::now() + patience).await? {
                self.current = page.resume.is_some().then_some((partition, scan));
                return Ok(Some((partition, page)));
            }
        }
        Ok(None)
    }
}

/// Reads the groups of a few tablets at a time.
pub struct Abreast {
    waiting: Vec<Tablets>,
    scans: Vec<Scan>,
}

impl Abreast {
    async fn next(&mut self, patience: Duration) -> Result<Batch> {
        let new = std::iter::from_fn(|| self.waiting.iter_mut().find_map(Tablets::next_scan));
        let room = TABLETS_ABREAST - self.scans.len();
        self.scans.extend(new.take(room).map(|(_, scan)| scan));
        let (deadline, mut groups) = (Deadline::now() + patience, Vec::new());
        let pages = try_join_all(self.scans.iter_mut().map(|scan| scan.next(deadline))).await?;
        for (scan, page) in std::mem::take(&mut self.scans).into_iter().zip(pages) {
            let Page { groups: more, resume, .. } = page.unwrap_or_default();
            groups.extend(more);
            self.scans.extend(resume.map(|_| scan));
        }
        let is_last = self.scans.is_empty() && self.waiting.iter().all(Tablets::is_finished);
        Ok(Batch { rows: Vec::new(), groups, is_last })
    }
}

/// Reads all tablets side by side, and takes the least of their next rows each time.
pub struct Merge {
    order: Vec<SortColumn>,
    /// Those with rows at hand, sorted so that the least next row is last.
    ready: Vec<Lane>,
    /// Those whose next page must be read before any row can be called the least.
    drained: Vec<Lane>,
}

struct Lane {
    partition: usize,
    scan: Scan,
    rows: VecDeque<Row>,
}

impl Merge {
    fn new(mut tablets: Tablets, order: Vec<SortColumn>) -> Self {
        let scans = std::iter::from_fn(|| tablets.next_scan());
        let drained = scans
            .map(|(partition, scan)| Lane { partition, scan, rows: VecDeque::new() })
            .collect();
        Self { order, ready: Vec::new(), drained }
    }

    async fn next(&mut self, patience: Duration) -> Result<Batch> {
        while !self.drained.is_empty() {
            let mut lanes =
                self.drained.split_off(self.drained.len().saturating_sub(TABLETS_ABREAST));
            let deadline = Deadline::now() + patience;
            let pages = try_join_all(lanes.iter_mut().map(|lane| lane.scan.next(deadline))).await?;
            for (lane, page) in lanes.into_iter().zip(pages) {
                if let Some(page) = page {
                    self.place(Lane { rows: rows_of(lane.partition, page).into(), ..lane });
                }
            }
        }
        let mut rows = Vec::new();
        while rows.len() < MERGED_ROWS_PER_BATCH
            && self.drained.is_empty()
            && let Some(mut lane) = self.ready.pop()
        {
            rows.extend(lane.rows.pop_front());
            self.place(lane);
        }
        Ok(Batch::of(rows, self.ready.is_empty() && self.drained.is_empty()))
    }

    fn place(&mut self, lane: Lane) {
        let Some(row) = lane.rows.front() else { return self.drained.push(lane) };
        // Ties go by partition, so that they fall the same way whatever the LIMIT.
        let is_greater = |other: &Lane| {
            let order = SortColumn::compare(&self.order, &other.rows[0], row);
            order.then(other.partition.cmp(&lane.partition)).is_gt()
        };
        self.ready.insert(self.ready.partition_point(is_greater), lane);
    }
}
