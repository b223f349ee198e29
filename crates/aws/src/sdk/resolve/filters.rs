//! Selector terms as EC2's filters.

use aws_sdk_ec2::types::Filter;

use crate::class::Tags;
use crate::sdk::tags::filter;

/// A search for the term's other fields, and its tags.
pub(super) fn of_fields<const N: usize>(fields: [(&str, Option<&str>); N], tags: &Tags) -> Vec<Filter> {
    let fields = fields.into_iter().filter_map(|(name, value)| Some(filter(name, [value?])));
    let tags = tags.iter().map(|(key, value)| match value.as_str() {
        "*" => filter("tag-key", [key]),
        _ => filter(format!("tag:{key}"), [value]),
    });
    fields.chain(tags).collect()
}

/// One search for all the ids, and the others. A term that asks for nothing finds nothing, rather than everything.
pub(super) fn searches<'a>(
    id_filter: &str,
    terms: impl Iterator<Item = (Option<&'a str>, Vec<Filter>)>,
) -> Vec<Vec<Filter>> {
    let (mut ids, mut searches) = (Vec::new(), Vec::new());
    for (id, filters) in terms {
        match id {
            Some(id) => ids.push(id),
            None if filters.is_empty() => {}
            None => searches.push(filters),
        }
    }
    searches.extend((!ids.is_empty()).then(|| vec![filter(id_filter, ids)]));
    searches
}

/// For a message.
pub(super) fn describe(searches: &[Vec<Filter>]) -> String {
    let one = |filter: &Filter| format!("{}={}", filter.name().unwrap_or_default(), filter.values().join(","));
    let all = |filters: &Vec<Filter>| filters.iter().map(one).collect::<Vec<_>>().join(" and ");
    searches.iter().map(all).collect::<Vec<_>>().join("; or ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_win_and_share_a_search_and_an_empty_term_has_none() {
        let tags = Tags::from([("team".into(), "a".into()), ("tier".into(), "*".into())]);
        let named = of_fields([("group-name", Some("nodes")), ("owner-id", None)], &tags);
        let terms = [(Some("sg-1"), named.clone()), (None, named), (None, Vec::new()), (Some("sg-2"), Vec::new())];
        assert_eq!(
            describe(&searches("group-id", terms.into_iter())),
            "group-name=nodes and tag:team=a and tag-key=tier; or group-id=sg-1,sg-2"
        );
    }
}
