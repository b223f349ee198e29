//! What must hold for the moves that are due, which run side by side.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_model::disruption::{Candidate, Hop, Motive, Move, Outlook, Survey};
use tenon_model::labels::{CAPACITY_TYPE, SPOT};
use tenon_model::{Launch, Node, Pod, Snapshot, Target};

use super::stage::Stage;
use super::stock::Stockroom;
use super::tally::Tally;
use super::{Violation, hops, launches};

/// With fewer types to choose from, a spot replacement is likely to be interrupted soon.
const SPOT_TYPES: usize = 15;

/// Every way in which a due move breaks a rule, with that move's index. A launch at fault is one of the move's own.
///
/// Pods that are pending, in flight or about to leave a source count as absent, and a spread or affinity that would
/// count one of them is not judged. A source stays a domain of every spread, even of one that honours its taint.
pub fn check_moves(snapshot: &Snapshot, survey: &Survey, outlook: &Outlook) -> Vec<(usize, Violation)> {
    let due: Vec<_> = outlook.moves.iter().enumerate().filter(|(_, each)| each.due).collect();
    if due.is_empty() {
        return Vec::new();
    }
    let mut violations = Vec::new();
    let mut books = Books::new(snapshot, survey);
    let (mut new_nodes, mut found) = (Vec::new(), Vec::new());
    for &(index, each) in &due {
        let mut report = |violation| violations.push((index, violation));
        books.enter(each, |problem| report(Violation { target: None, problem }));
        let pods = hops::find_pods(snapshot, &each.hops, &mut report);
        for node in check_launches(snapshot, each, &pods, &mut report) {
            // Names are hostnames, and two moves may give their launches the same.
            new_nodes.push(Node { name: format!("{} of move {}", node.name, index + 1).into(), ..node });
        }
        found.push(pods);
    }
    if found.iter().all(Vec::is_empty) {
        return violations;
    }

    let mut stage = Stage::new(snapshot, &new_nodes, found.iter().flatten().map(|(pod, _)| *pod));
    snapshot.pending.iter().chain(&survey.progress.in_flight).for_each(|pod| stage.set_adrift(pod));
    for (node, pods) in survey.progress.moves.iter().flat_map(|each| &each.sources) {
        for pod in pods.iter().filter_map(|&pod| snapshot.nodes.get(*node)?.pods.get(pod)) {
            stage.unbind(pod, *node);
            stage.set_adrift(pod);
        }
    }
    let mut earlier = 0;
    for ((index, each), pods) in due.into_iter().zip(found) {
        stage.bring_in_new_nodes(earlier + each.launches.len());
        for (pod, hop) in pods {
            let target = match hop.to {
                Target::Launch(own) if own < each.launches.len() => Target::Launch(earlier + own),
                Target::Launch(_) => Target::Launch(new_nodes.len()),
                node @ Target::Node(_) => node,
            };
            let violation = hops::make(snapshot, &mut stage, &books.going, (pod, hop), target);
            violations.extend(violation.or_else(|| unsettled(survey, each, hop)).map(|violation| (index, violation)));
        }
        earlier += each.launches.len();
    }
    violations.sort_by_key(|(index, _)| *index);
    violations
}

fn check_launches(
    snapshot: &Snapshot,
    each: &Move,
    pods: &[(&Pod, &Hop)],
    mut report: impl FnMut(Violation),
) -> Vec<Node> {
    let tenants = launches::tenants(each.launches.len(), pods.iter().map(|(pod, hop)| (*pod, hop.to)));
    let check = |(index, (launch, mut pods)): (usize, (&Launch, Vec<&Pod>))| {
        // The hops give the order, so the launch may list its pods in any.
        pods.sort_by_cached_key(|pod| launch.pods.iter().position(|id| *id == pod.id));
        let target = Some(Target::Launch(index));
        launches::check(snapshot, launch, &pods, |problem| report(Violation { target, problem }))
    };
    each.launches.iter().zip(tenants).enumerate().map(check).collect()
}

fn unsettled(survey: &Survey, each: &Move, hop: &Hop) -> Option<Violation> {
    let relies = matches!(hop.to, Target::Node(node) if survey.unsettled.contains(&node)) && !each.motive.is_rotation();
    relies.then(|| Violation {
        target: Some(hop.to),
        problem: format!("{} is sent to a node that is within its consolidateAfter", hop.pod),
    })
}

/// What the moves so far have used of nodes, budgets and limits.
struct Books<'a> {
    snapshot: &'a Snapshot,
    survey: &'a Survey,
    candidates: FxHashMap<usize, &'a Candidate>,
    going: FxHashSet<usize>,
    /// By pool, beyond its `unavailable`.
    disrupted: FxHashMap<&'a str, usize>,
    /// Every source and every launch.
    gross: Tally<'a>,
    /// The same, with each rotation's launches in its sources' share.
    net: Tally<'a>,
    stockroom: Stockroom<'a>,
}

impl<'a> Books<'a> {
    fn new(snapshot: &'a Snapshot, survey: &'a Survey) -> Self {
        let known = survey.candidates.iter().filter(|each| each.node < snapshot.nodes.len());
        Self {
            snapshot,
            survey,
            candidates: known.map(|each| (each.node, each)).collect(),
            going: survey.progress.moves.iter().flat_map(|each| &each.sources).map(|(node, _)| *node).collect(),
            disrupted: FxHashMap::default(),
            gross: Tally::new(snapshot),
            net: Tally::new(snapshot),
            stockroom: Stockroom::new(snapshot),
        }
    }

    fn enter(&mut self, each: &Move, mut report: impl FnMut(String)) {
        let sources = match self.claim_sources(each) {
            Ok(sources) => sources,
            Err(problem) => return report(problem),
        };
        let nodes: Vec<&Node> = sources.iter().map(|source| &*self.snapshot.nodes[source.node]).collect();
        let verdicts = [
            moves_its_movers(each, &sources, &nodes),
            self.keeps_budget(each, &sources, &nodes),
            self.keeps_limits(each, &nodes),
            keeps_replicas(self.snapshot, each, &nodes),
            saves(each, &nodes),
            keeps_spot_rules(self.survey, each, &nodes),
        ];
        verdicts.into_iter().filter_map(Result::err).for_each(report);
    }

    fn claim_sources(&mut self, each: &Move) -> Result<Vec<&'a Candidate>, String> {
        let claim = |&node: &usize| {
            let name = self.snapshot.nodes.get(node).map_or("a node that does not exist", |node| &node.name);
            let is_free = self.going.insert(node);
            match self.candidates.get(&node) {
                _ if !is_free => Err(format!("{name} is removed twice")),
                Some(&source) if source.motive.reason() == each.motive.reason() => Ok(source),
                _ => Err(format!("{name} is not a candidate for the reason {}", each.motive.reason())),
            }
        };
        // Every source is going, even after one that is at fault.
        let claimed: Vec<_> = each.sources.iter().map(claim).collect();
        claimed.into_iter().collect()
    }

    fn keeps_budget(&mut self, each: &Move, sources: &[&Candidate], nodes: &[&'a Node]) -> Result<(), String> {
        let pool = nodes.first().and_then(|node| node.pool.as_deref());
        let pool = pool.filter(|&pool| nodes.iter().all(|node| node.pool.as_deref() == Some(pool)));
        let pool = pool.ok_or("the move's sources are not of one pool")?;
        let terms = self.survey.terms.get(pool).ok_or_else(|| format!("the budgets of {pool} are not known"))?;
        if terms.observe {
            return Err(format!("the move is due in {pool}, which only observes"));
        }
        let disrupted = self.disrupted.entry(pool).or_default();
        *disrupted += sources.iter().filter(|source| !source.unavailable).count();
        let (going, allowed) = (terms.unavailable + *disrupted, terms.allowance(each.motive));
        if going > allowed {
            return Err(format!(
                "the move has {going} nodes of {pool} going at once, where its budgets allow {allowed}"
            ));
        }
        Ok(())
    }

    fn keeps_limits(&mut self, each: &Move, nodes: &[&Node]) -> Result<(), String> {
        let rotates = each.motive.is_rotation();
        let gross = self.gross.draws(&each.launches, &[]);
        let net = self.net.draws(&each.launches, if rotates { nodes } else { &[] });
        let excess = if rotates { self.net.excess(&net) } else { self.gross.excess(&gross) };
        self.gross.add(&gross);
        self.net.add(&net);
        each.launches.iter().try_for_each(|launch| self.stockroom.draw(launch))?;
        excess.map_or(Ok(()), |excess| Err(format!("the move could pass the limit of {excess}")))
    }
}

fn moves_its_movers(each: &Move, sources: &[&Candidate], nodes: &[&Node]) -> Result<(), String> {
    let mut unclaimed: FxHashSet<_> = each.hops.iter().map(|hop| (hop.from, &hop.pod)).collect();
    unclaimed.extend(sources.iter().flat_map(|source| each.drained.iter().map(|pod| (source.node, pod))));
    for (source, node) in sources.iter().zip(nodes) {
        let mut movers = source.movers.iter().filter_map(|mover| node.pods.get(mover.pod));
        if let Some(pod) = movers.find(|pod| !unclaimed.remove(&(source.node, &pod.id))) {
            return Err(format!("{} is left on {} with nowhere to go", pod.id, node.name));
        }
    }
    let stray = each.hops.iter().find(|hop| unclaimed.contains(&(hop.from, &hop.pod)));
    stray.map_or(Ok(()), |hop| Err(format!("{} is moved, but is not among the pods that must leave a source", hop.pod)))
}

fn keeps_replicas(snapshot: &Snapshot, each: &Move, nodes: &[&Node]) -> Result<(), String> {
    for pool in snapshot.pools.iter().filter(|pool| pool.is_static()) {
        let removed = nodes.iter().filter(|node| node.pool.as_ref() == Some(&pool.name)).count();
        let launched = each.launches.iter().filter(|launch| launch.pool == pool.name).count();
        if launched > removed || removed > 0 && !matches!(each.motive, Motive::Surplus | Motive::Drifted) {
            return Err(format!("the move changes the size of {}, which is static", pool.name));
        }
    }
    Ok(())
}

fn saves(each: &Move, nodes: &[&Node]) -> Result<(), String> {
    let before: f64 = nodes.iter().map(|node| node.usage.hourly_cost).sum();
    let after: f64 = each.launches.iter().map(|launch| launch.worst().hourly_cost).sum();
    if each.motive.is_rotation() || each.launches.is_empty() || after < before {
        Ok(())
    } else {
        Err(format!("the move may save nothing: it replaces ${before:.4}/h by up to ${after:.4}/h"))
    }
}

fn keeps_spot_rules(survey: &Survey, each: &Move, nodes: &[&Node]) -> Result<(), String> {
    if each.motive != Motive::Underutilized || nodes.iter().any(|node| node.label(CAPACITY_TYPE) != Some(SPOT)) {
        return Ok(());
    }
    for launch in &each.launches {
        let spot = launch.machines().filter(|machine| *machine.offering().capacity_type == *SPOT);
        let types = spot.map(|machine| &machine.instance_type.name).collect::<FxHashSet<_>>().len();
        if types > 0 && !survey.spot_to_spot {
            return Err(format!("{} replaces spot by spot without the gate SpotToSpotConsolidation", launch.name));
        }
        if nodes.len() == 1 && (1..SPOT_TYPES).contains(&types) {
            return Err(format!("{} has {types} cheaper spot types, of {SPOT_TYPES} needed", launch.name));
        }
    }
    Ok(())
}
