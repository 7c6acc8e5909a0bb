//! `IN`, which looks a value up in a long list of literals rather than walk it for every row.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use ttl::Zone;

use super::Expr;
use super::eval::Scope;
use crate::Result;
use crate::value::{Domain, Value};

/// A list no longer than this is quicker to walk.
const WALKED_ITEMS_MAX: usize = 8;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct InList(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// The needle, then the items.
    operands: Vec<Expr>,
    /// Built for the first needle, and good for all that are like it.
    index: OnceLock<Index>,
}

#[derive(Debug)]
struct Index {
    needles: Domain,
    zone: Zone,
    /// Where such a needle meets the literals.
    domains: Vec<Domain>,
    identities: HashSet<Vec<u8>>,
    /// The items that are left: expressions, NULLs and unreadable dates.
    others: Vec<Expr>,
}

impl InList {
    pub(super) fn new(needle: Expr, items: impl IntoIterator<Item = Expr>) -> Self {
        let operands = std::iter::once(needle).chain(items).collect();
        Self(Arc::new(Shared { operands, index: OnceLock::new() }))
    }

    pub(super) fn operands(&self) -> &[Expr] {
        &self.0.operands
    }

    pub fn needle(&self) -> &Expr {
        &self.0.operands[0]
    }

    pub fn items(&self) -> &[Expr] {
        &self.0.operands[1..]
    }

    /// The same as `needle = item OR …`.
    pub(super) fn contains<'a>(&'a self, scope: &Scope<'a, '_>) -> Result<Option<bool>> {
        let (needle, zone) = (&*scope.value(self.needle())?, &scope.context.zone);
        let Some(needles) = Domain::of(needle) else { return Ok(None) };
        let index = (self.items().len() > WALKED_ITEMS_MAX)
            .then(|| self.0.index.get_or_init(|| Index::new(self.items(), needles, zone)))
            .filter(|index| index.needles == needles && index.zone == *zone);
        let (mut found, items) = match index {
            Some(index) => (index.contains(needle, scope)?, &index.others[..]),
            None => (Some(false), self.items()),
        };
        for item in items {
            if found == Some(true) {
                break;
            }
            match scope.compare(needle, &*scope.value(item)?)? {
                Some(Ordering::Equal) => found = Some(true),
                Some(_) => {}
                None => found = None,
            }
        }
        Ok(found)
    }
}

impl PartialEq for InList {
    fn eq(&self, other: &Self) -> bool {
        self.operands() == other.operands()
    }
}

impl Index {
    fn new(items: &[Expr], needles: Domain, zone: &Zone) -> Self {
        let (mut domains, mut identities, mut others) = (Vec::new(), HashSet::new(), Vec::new());
        for item in items {
            let indexed = || {
                let Expr::Literal(value) = item else { return None };
                let domain = needles.meet(Domain::of(value)?);
                Some((domain, identity(value, domain, zone)?))
            };
            let Some((domain, identity)) = indexed() else {
                others.push(item.clone());
                continue;
            };
            identities.insert(identity);
            if !domains.contains(&domain) {
                domains.push(domain);
            }
        }
        Self { needles, zone: zone.clone(), domains, identities, others }
    }

    fn contains(&self, needle: &Value, scope: &Scope) -> Result<Option<bool>> {
        let mut found = Some(false);
        for &domain in &self.domains {
            scope.check_reading(needle, domain)?;
            match identity(needle, domain, &self.zone) {
                Some(identity) if self.identities.contains(&identity) => return Ok(Some(true)),
                Some(_) => {}
                None => found = None,
            }
        }
        Ok(found)
    }
}

fn identity(value: &Value, domain: Domain, zone: &Zone) -> Option<Vec<u8>> {
    let mut identity = Vec::new();
    domain.admit(value, zone)?.write_identity(&mut identity);
    Some(identity)
}
