//! Ids, filters and pages, which every Describe call takes alike.

use serde_json::{Value, json};

use crate::aws::wire::{Answer, Call, list, refuse, text};

const MOST_FILTER_VALUES: usize = 200;

pub(super) struct Search {
    /// The answer's field for the results.
    pub set: &'static str,
    /// A request's list, the field that it names resources by, and the error for one that is missing.
    pub ids: &'static [(&'static str, &'static str, &'static str)],
    /// Each filter's name and field. Those on tags need no entry.
    pub filters: &'static [(&'static str, &'static str)],
    /// EC2 may give less than `MaxResults`. These pages are short, so that every test turns some.
    pub page: usize,
    /// Whether it pages even without `MaxResults`.
    pub always_pages: bool,
}

impl Search {
    pub fn run(&self, call: &Call, mut found: Vec<Value>) -> Answer {
        let input = &call.input;
        for (parameter, field, missing) in self.ids.iter().filter(|(parameter, ..)| input.get(parameter).is_some()) {
            let ids = list(&input[parameter]);
            if *parameter == "InstanceId" && input.get("MaxResults").is_some() {
                return refuse("InvalidParameterCombination", "Instance ids cannot be used with maxResults");
            }
            found.retain(|resource| ids.contains(&resource[field]));
            if let Some(id) = ids.iter().find(|id| !found.iter().any(|resource| resource[field] == **id)) {
                return refuse(missing, format!("'{}' does not exist", text(id)));
            }
        }
        let filters = input.items("/Filter");
        if filters.iter().map(|filter| list(&filter["Value"]).len()).sum::<usize>() > MOST_FILTER_VALUES {
            return refuse("FilterLimitExceeded", "The maximum number of filter values in a single call is 200");
        }
        let mut matching = Vec::new();
        // A token is a position among all resources, so that a change of state between pages hides none.
        for (position, resource) in found.iter().enumerate().skip(input.text("/NextToken").parse().unwrap_or(0)) {
            if filters.iter().try_fold(true, |all, filter| Ok(self.meets(resource, filter)? && all))? {
                matching.push((position, resource));
            }
        }
        let size = match input.text("/MaxResults").parse() {
            Ok(asked @ 1..) => self.page.min(asked),
            _ if self.always_pages => self.page,
            _ => usize::MAX,
        };
        let page: Vec<_> = matching.iter().take(size).map(|(_, resource)| resource).collect();
        Ok(json!({self.set: page, "nextToken": matching.get(size).map(|(position, _)| position.to_string())}))
    }

    fn meets(&self, resource: &Value, filter: &Value) -> Answer<bool> {
        let name = text(&filter["Name"]);
        let tags = list(&resource["tagSet"]).iter();
        let values: Vec<_> = if let Some(key) = name.strip_prefix("tag:") {
            tags.filter(|tag| tag["key"] == key).map(|tag| &tag["value"]).collect()
        } else if name == "tag-key" {
            tags.map(|tag| &tag["key"]).collect()
        } else if let Some((_, field)) = self.filters.iter().find(|(known, _)| *known == name) {
            resource.pointer(field).into_iter().collect()
        } else {
            return refuse("InvalidParameterValue", format!("The filter '{name}' is invalid"));
        };
        let is_wanted = |value| list(&filter["Value"]).iter().any(|pattern| glob(text(pattern).as_bytes(), value));
        Ok(values.into_iter().any(|value| is_wanted(text(value).as_bytes())))
    }
}

fn glob(pattern: &[u8], value: &[u8]) -> bool {
    match pattern {
        [] => value.is_empty(),
        [b'*', rest @ ..] => (0..=value.len()).any(|skipped| glob(rest, &value[skipped..])),
        [b'?', rest @ ..] => !value.is_empty() && glob(rest, &value[1..]),
        [b'\\', byte, rest @ ..] | [byte, rest @ ..] => value.first() == Some(byte) && glob(rest, &value[1..]),
    }
}
