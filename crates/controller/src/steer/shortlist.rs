//! Which pods of an opening are worth a nomination, and which replica takes which seat.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tenon_model::resources::{CPU, MEMORY, is_extended};

use super::Seat;

/// The most that nominations times refused pods may come to: some seconds of the scheduler's time.
const MOST_STRAIN: usize = 5_000_000;
/// Of an opening with so many pods, the smallest are not nominated, up to this share of what all ask for.
const MANY: usize = 100;
const SKIPPED_SHARE: f64 = 0.1;

/// `refused` is the number of pods in the scheduler's queue.
pub(super) fn shortlist(mut seats: Vec<Seat>, refused: usize) -> Vec<Seat> {
    spare_the_scheduler(&mut seats, refused);
    skip_the_smallest(&mut seats);
    match_queue_order(&mut seats);
    seats
}

/// Drops the seats of the smallest pods, which fit in the room that the others leave, and take a third of the writes.
///
/// A few then miss out. That is worth it only beside spread pods, some of which will need another node in any case.
fn skip_the_smallest(seats: &mut Vec<Seat>) {
    if seats.len() < MANY || seats.iter().all(|seat| seat.pod.pod.spec.spreads.is_empty()) {
        return;
    }
    let asked = |seat: &Seat| [CPU, MEMORY].map(|name| seat.pod.pod.spec.requests.get(name).as_f64());
    let totals = seats.iter().map(asked).fold([1.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    let size = |seat: &Seat| f64::max(asked(seat)[0] / totals[0], asked(seat)[1] / totals[1]);
    let mut sizes: Vec<_> = seats.iter().map(size).collect();
    sizes.sort_by(f64::total_cmp);
    let mut left = SKIPPED_SHARE * sizes.iter().sum::<f64>();
    let smallest_kept = sizes.into_iter().find(|size| {
        left -= size;
        left < 0.0
    });
    seats.retain(|seat| Some(size(seat)) >= smallest_kept || seat.pod.has_needs() || needs_device(seat));
}

fn needs_device(seat: &Seat) -> bool {
    seat.pod.pod.spec.requests.iter().any(|(name, _)| is_extended(name))
}

/// Drops the seats that would slow the scheduler down too much.
///
/// It weighs every nomination for each pod that its own node does not take, so a backlog costs it the square of its size.
/// Even a few slow it for as long as they wait in such a queue, and steering a part gains little, but for pods that need
/// devices, whose room the others would take.
fn spare_the_scheduler(seats: &mut Vec<Seat>, refused: usize) {
    let backlog = refused.max(seats.len()).max(1);
    let most = MOST_STRAIN / backlog;
    if backlog > most {
        seats.retain(needs_device);
        seats.sort_by_key(|seat| Reverse(seat.pod.pod.spec.requests.get(CPU)));
        seats.truncate(most);
    }
}

/// Deals each workload's seats to its replicas in the order in which the scheduler will retry them.
///
/// A spread admits a pod only when its domain's turn has come, and the plan lists seats in such turns. The scheduler
/// retries first the pod that it gave up on first, and it writes to each pod as it gives up.
fn match_queue_order(seats: &mut [Seat]) {
    let mut replicas: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, seat) in seats.iter().enumerate().filter(|(_, seat)| !seat.pod.pod.spec.spreads.is_empty()) {
        let pod = &seat.pod.pod;
        replicas.entry((pod.id.namespace.clone(), pod.labels.clone(), pod.spec.clone())).or_default().push(index);
    }
    for places in replicas.into_values() {
        let mut pods: Vec<_> = places.iter().map(|&index| seats[index].pod.clone()).collect();
        pods.sort_by_key(|pod| pod.version);
        places.into_iter().zip(pods).for_each(|(index, pod)| seats[index].pod = pod);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_model::PodId;

    use super::*;
    use crate::index::tests::{index, pod};

    #[test]
    fn beside_spread_pods_the_smallest_of_many_are_not_steered_unless_they_need_devices() {
        let steered = |small: usize, spreads: &[serde_json::Value]| {
            let mut index = index();
            let kinds = [(20, json!({"cpu": 8})), (small, json!({"cpu": "100m"})), (1, json!({"a.io/gpu": 1}))];
            let requests = kinds.into_iter().flat_map(|(count, requests)| vec![requests; count]);
            let seat = |(number, requests): (usize, _)| {
                let containers = [json!({"resources": {"requests": requests}})];
                let spec = json!({"containers": containers, "topologySpreadConstraints": spreads});
                index.apply(pod(&number.to_string(), json!({"spec": spec})));
                Seat { pod: index.pod(&PodId::new("default", number.to_string())).unwrap().clone(), node: "n".into() }
            };
            let mut seats = requests.enumerate().map(seat).collect();
            skip_the_smallest(&mut seats);
            seats.len()
        };
        let spread = [json!({"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"})];
        assert_eq!(steered(100, &spread), 21);
        assert_eq!(steered(100, &[]), 121, "with no spread, the plan comes true in one round");
        assert_eq!(steered(50, &spread), 71, "they are few");
        assert_eq!(steered(400, &spread), 421, "they ask for over a tenth");
    }

    #[test]
    fn in_a_large_backlog_only_the_largest_pods_that_need_devices_are_steered() {
        let mut index = index();
        let gpu = |cpu| json!({"cpu": cpu, "nvidia.com/gpu": 1});
        let seats = [("plain", json!({"cpu": 64})), ("small", gpu(1)), ("large", gpu(8))].map(|(name, requests)| {
            index.apply(pod(name, json!({"spec": {"containers": [{"resources": {"requests": requests}}]}})));
            Seat { pod: index.pod(&PodId::new("default", name)).unwrap().clone(), node: "n".into() }
        });
        for (refused, expected) in
            [(2200, &["plain", "small", "large"][..]), (2300, &["large", "small"]), (MOST_STRAIN, &["large"])]
        {
            let mut seats = seats.to_vec();
            spare_the_scheduler(&mut seats, refused);
            assert_eq!(Vec::from_iter(seats.iter().map(|seat| &*seat.pod.pod.id.name)), expected);
        }
    }
}
