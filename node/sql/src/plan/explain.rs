//! Bound work as the rows of MySQL's EXPLAIN. Ebb keeps no statistics, so `key_len`, `rows` and
//! `filtered` are NULL.

use std::collections::BTreeSet;

use table::Result;
use table::codec::Keys;
use table::expr::{Context, Expr};
use table::schema::{Lookup, Route, TableKey};
use table::spelling::partition_name;
use table::tablet::{Direction, OnDuplicate, Operation};
use table::value::Value;

use super::{Change, Fetch, Inserted, Insertion, Pass, Plan, Query, Relation, Steps, Work};

#[derive(Default)]
struct Line {
    table: Option<String>,
    partitions: Option<String>,
    access: Option<&'static str>,
    possible_keys: Option<String>,
    key: Option<String>,
    compared_with: Option<String>,
    extra: Vec<String>,
}

impl Plan {
    pub fn explain(&self, work: Work) -> Result<Vec<Vec<Value>>> {
        let lines = match work {
            Work::Query(query) => labelled("SIMPLE", query_lines(&query, &self.relation)?),
            Work::Change(change) => {
                let verb = if change.assignments.is_some() { "UPDATE" } else { "DELETE" };
                labelled(verb, vec![change_line(&change, &self.relation)?])
            }
            Work::Insert(Insertion { rules, rows }) => {
                let verb =
                    if rules.on_duplicate == OnDuplicate::Replace { "REPLACE" } else { "INSERT" };
                let mut line = Line { access: Some("ALL"), ..Line::of(&self.relation) };
                let mut read = Vec::new();
                match rows {
                    // Where a row goes may depend on an id that it has yet to be given.
                    Inserted::Drafted(draft) if !draft.runs.is_empty() => {}
                    Inserted::Drafted(draft) => {
                        let partitions = draft.operations.iter().map(Operation::partition);
                        line.partitions = partition_names(&self.relation, partitions)?;
                    }
                    Inserted::Selected(query, _) => read = query_lines(&query, &self.source)?,
                }
                [labelled(verb, vec![line]), labelled("SIMPLE", read)].concat()
            }
        };
        Ok(lines)
    }
}

fn labelled(select_type: &str, lines: Vec<Line>) -> Vec<Vec<Value>> {
    let row = |line: Line| {
        let Line { table, partitions, access, possible_keys, key, compared_with, extra } = line;
        let (access, extra) = (access.map(str::to_owned), listed(extra, "; "));
        let texts =
            [table, partitions, access, possible_keys, key, None, compared_with, None, None, extra];
        [Value::Int(1), select_type.into()].into_iter().chain(texts.map(Value::from)).collect()
    };
    lines.into_iter().map(row).collect()
}

fn query_lines(Query { fetch, steps, .. }: &Query, relation: &Relation) -> Result<Vec<Line>> {
    let mut lines = match fetch {
        Fetch::Tablets(passes) => {
            passes.iter().map(|pass| pass_line(pass, relation)).collect::<Result<_>>()?
        }
        Fetch::Local(_) if relation.width() == 0 => vec![Line::noting("No tables used")],
        Fetch::Local(selection) => {
            let mut line = Line { access: Some("ALL"), ..Line::of(relation) };
            line.note(selection.filter.is_some(), "Using where");
            vec![line]
        }
    };
    if let Some(last) = lines.last_mut().filter(|line| line.table.is_some()) {
        last.note_steps(steps);
    }
    Ok(lines)
}

fn pass_line(Pass { request, reach, route, merge }: &Pass, relation: &Relation) -> Result<Line> {
    let filter = request.filter.as_ref();
    let mut line = Line::along(relation, reach, *route, filter, &request.context)?;
    if line.table.is_none() {
        return Ok(line);
    }
    let grouping = request.output.grouping();
    let at_tablets = [
        filter.map(|_| "where".to_owned()),
        grouping.map(|it| if it.keys.is_empty() { "aggregates" } else { "groups" }.to_owned()),
        request.top.as_ref().map(|top| format!("top {}", top.count)),
        request.limit.map(|limit| format!("limit {limit}")),
    ];
    line.note(request.direction == Direction::Backward, "Backward index scan");
    line.note_at_tablets(at_tablets);
    line.note(!merge.is_empty() && reach.len() > 1, "Merging partitions");
    Ok(line)
}

fn change_line(change: &Change, relation: &Relation) -> Result<Line> {
    if change.must_pick() {
        let mut line = query_lines(&change.pick(relation, change.limit)?, relation)?.remove(0);
        line.note(line.table.is_some(), "Rows are picked first");
        return Ok(line);
    }
    let (path, filter) = (&change.path, change.filter.as_ref());
    let mut line = Line::along(relation, &path.partitions, path.route, filter, &change.context)?;
    if line.table.is_some() {
        line.note_at_tablets([
            filter.map(|_| "where".to_owned()),
            change.sorts_at_apply().then(|| "sort".to_owned()),
            change.limit.map(|limit| format!("limit {limit}")),
        ]);
    }
    Ok(line)
}

impl Line {
    fn of(relation: &Relation) -> Self {
        Self { table: Some(relation.alias.clone()), ..Self::default() }
    }

    fn noting(extra: &str) -> Self {
        Self { extra: vec![extra.to_owned()], ..Self::default() }
    }

    fn along(
        relation: &Relation,
        reach: &[(usize, Keys)],
        route: Route,
        filter: Option<&Expr>,
        context: &Context,
    ) -> Result<Self> {
        if reach.is_empty() {
            return Ok(Self::noting("Impossible WHERE"));
        }
        let (access, constants) = match route.lookup {
            Lookup::Whole if route.key == TableKey::Primary && route.order.is_none() => ("ALL", 0),
            Lookup::Whole => ("index", 0),
            Lookup::Ranges => ("range", 0),
            Lookup::Prefix(columns) => ("ref", columns),
            Lookup::Row(columns) => ("const", columns),
        };
        let names = |keys: &[TableKey]| {
            let named = relation.keys().into_iter().filter(|(key, _)| keys.contains(key));
            listed(named.map(|(_, name)| name.to_owned()), ",")
        };
        let mut narrowed = relation.table()?.schema.narrowed_keys(filter, context);
        narrowed.retain(|key| !relation.barred.contains(key));
        Ok(Self {
            partitions: partition_names(relation, reach.iter().map(|&(partition, _)| partition))?,
            access: Some(access),
            possible_keys: names(&narrowed),
            key: names(&[route.key]).filter(|_| access != "ALL"),
            compared_with: listed(vec!["const".to_owned(); constants], ","),
            ..Self::of(relation)
        })
    }

    fn note(&mut self, holds: bool, extra: &str) {
        self.extra.extend(holds.then(|| extra.to_owned()));
    }

    fn note_at_tablets(&mut self, steps: impl IntoIterator<Item = Option<String>>) {
        let steps = listed(steps.into_iter().flatten(), ", ");
        self.extra.extend(steps.map(|steps| format!("At the tablets: {steps}")));
    }

    fn note_steps(&mut self, steps: &Steps) {
        let has_groups = steps.summary.as_ref().is_some_and(|it| !it.grouping.keys.is_empty());
        self.note(has_groups || steps.distinct, "Using temporary");
        self.note(!steps.order.is_empty(), "Using filesort");
    }
}

/// `None` if the table is not partitioned.
fn partition_names(
    relation: &Relation,
    partitions: impl Iterator<Item = usize>,
) -> Result<Option<String>> {
    let names = BTreeSet::from_iter(partitions).into_iter().map(partition_name);
    Ok(relation.table()?.schema.partitioning.as_ref().and_then(|_| listed(names, ",")))
}

fn listed(items: impl IntoIterator<Item = String>, separator: &str) -> Option<String> {
    Some(Vec::from_iter(items).join(separator)).filter(|text| !text.is_empty())
}
