//! The first step that takes each tablet from the present towards a draft.

use super::Reason;
use super::draft::Draft;

pub(super) struct Step {
    pub tablet: usize,
    pub hosts: Vec<usize>,
    pub reason: Reason,
}

pub(super) fn of_replicas(present: &Draft, draft: &Draft) -> Vec<Step> {
    let step = |tablet| first_move(present, tablet, &draft.hosts[tablet]);
    let mut steps: Vec<_> = changeable(present, draft).filter_map(step).collect();
    steps.sort_by_key(|step| step.reason);
    steps
}

pub(super) fn of_leaders(present: &Draft, draft: &Draft) -> Vec<Step> {
    let passed =
        changeable(present, draft).filter(|&it| draft.hosts[it][0] != present.hosts[it][0]);
    let step =
        |tablet| Step { tablet, hosts: draft.hosts[tablet].clone(), reason: Reason::Leaders };
    passed.map(step).collect()
}

/// The tablets that the draft has touched, in that order, but for those that can agree on nothing.
fn changeable(present: &Draft, draft: &Draft) -> impl Iterator<Item = usize> {
    let mut listed = vec![false; present.hosts.len()];
    let once = draft.changed.iter().copied();
    once.filter(move |&tablet| !std::mem::replace(&mut listed[tablet], true))
        .filter(|&tablet| present.has_majority(&present.hosts[tablet]))
}

fn first_move(present: &Draft, tablet: usize, wanted: &[usize]) -> Option<Step> {
    let hosts = &present.hosts[tablet];
    let going = || hosts.iter().copied().filter(|host| !wanted.contains(host));
    let coming = || wanted.iter().copied().filter(|host| !hosts.contains(host));
    let zone = |node: usize| present.nodes[node].zone;
    let reason_to_leave = |host| match present.state(host) {
        state if state.stays() => None,
        state if state.is_up() => Some(Reason::Empty),
        _ => Some(Reason::Rebuild),
    };

    let swaps = going().flat_map(|from| coming().map(move |to| (from, to))).map(|(from, to)| {
        let clashes = present.added_clashes(tablet, from, zone(to));
        let otherwise = if clashes < 0 { Reason::Zones } else { Reason::Replicas };
        (reason_to_leave(from).unwrap_or(otherwise), clashes, Some(from), Some(to))
    });
    let additions = coming().filter(|_| wanted.len() > hosts.len()).map(|to| {
        (Reason::Replicate, present.clashes(tablet, zone(to), None).cast_signed(), None, Some(to))
    });
    let drops = going()
        .filter(|_| coming().next().is_none())
        .filter_map(|from| Some((reason_to_leave(from)?, 0, Some(from), None)));
    let (reason, _, from, to) = swaps.chain(additions).chain(drops).min()?;

    let kept = hosts.iter().filter_map(|&host| if Some(host) == from { to } else { Some(host) });
    let hosts: Vec<_> = kept.chain(to.filter(|_| from.is_none())).collect();
    present.has_majority(&hosts).then_some(Step { tablet, hosts, reason })
}
