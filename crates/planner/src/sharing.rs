//! Pods that must share a node with other pending pods. The packer would fill that node before they came.

use std::collections::BTreeMap;

use crate::fleet::Fleet;
use crate::pack::USUAL_PODS;
use crate::problem::amounts;
use crate::problem::classes::ClassId;
use crate::problem::groups::GroupId;
use crate::squeeze::Manner;

/// Joiners are expected to get this share of the largest machine. Their anchor and others take the rest.
const SHARE_OF_NODE: f64 = 0.8;

impl Fleet<'_> {
    /// Places the joiners, after as few of the pods that they join as they need nodes. Returns whether any was placed.
    pub fn place_joiners(&mut self, joiners: &[ClassId], all: &[ClassId], weight: u32) -> bool {
        let mut placed = false;
        while !joiners.is_empty() {
            let anchored = self.place_anchors(joiners, all, weight);
            let joined = self.squeeze(joiners, weight, Manner::Usual);
            placed |= anchored || joined;
            if !joined {
                break;
            }
        }
        placed
    }

    fn place_anchors(&mut self, joiners: &[ClassId], all: &[ClassId], weight: u32) -> bool {
        let problem = self.problem;
        // For each group, the nodes that its joiners would fill, and those that they need in order to be apart.
        let mut needs: BTreeMap<GroupId, (f64, u32)> = BTreeMap::new();
        for &class in joiners.iter().filter(|&&class| self.waiting[class] > 0) {
            let Some(each) = self.most_on_a_node(class, weight) else { continue };
            for group in problem.hosts_joined(class) {
                let (filled, apart) = needs.entry(group).or_default();
                *filled += f64::from(self.waiting[class]) / (f64::from(each) * SHARE_OF_NODE).max(1.0);
                *apart = (*apart).max(self.waiting[class].div_ceil(problem.most_per_node(class)));
            }
        }
        let mut wanted: BTreeMap<GroupId, u32> =
            needs.into_iter().map(|(group, (filled, apart))| (group, apart.max(filled.ceil() as u32))).collect();
        let mut anchors = Vec::new();
        for &class in all.iter().filter(|&&class| problem.hosts_joined(class).next().is_none()) {
            let groups = &problem.classes[class].counts_in;
            let count = groups
                .iter()
                .filter_map(|group| wanted.get(group))
                .max()
                .map_or(0, |&most| most.min(self.waiting[class]));
            groups.iter().for_each(|group| _ = wanted.get_mut(group).map(|left| *left = left.saturating_sub(count)));
            if count > 0 {
                anchors.push((class, std::mem::replace(&mut self.waiting[class], count) - count));
            }
        }
        let classes: Vec<ClassId> = anchors.iter().map(|&(class, _)| class).collect();
        let placed = self.squeeze(&classes, weight, Manner::Anchors);
        anchors.into_iter().for_each(|(class, kept_back)| self.waiting[class] += kept_back);
        placed
    }

    /// On the largest machine of the plainest kind that holds one.
    fn most_on_a_node(&self, class: ClassId, weight: u32) -> Option<u32> {
        let problem = self.problem;
        let lanes = problem.lanes.iter().filter(|lane| lane.weight >= weight && problem.admits(lane.site, class));
        let each = lanes.filter_map(|lane| {
            let most = lane
                .offers
                .frontier()
                .map(|(_, offer)| amounts::times(&problem.classes[class].need, &offer.room))
                .max();
            Some((std::cmp::Reverse(lane.specialty), most.filter(|&most| most > 0)?))
        });
        each.max().map(|(_, most)| most.min(USUAL_PODS as u32))
    }
}
