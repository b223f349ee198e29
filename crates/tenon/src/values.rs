//! Reads the values of the providers' flags.

/// Charts set a variable that has no value to the empty string.
pub fn given(text: &Option<String>) -> Option<String> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

pub fn switch(text: &str) -> Result<bool, &'static str> {
    match &*text.to_lowercase() {
        "true" | "1" => Ok(true),
        "false" | "0" | "" => Ok(false),
        _ => Err("write true or false"),
    }
}

/// Of flags and whether each is set, those that are.
pub fn set_flags<const N: usize>(flags: [(&'static str, bool); N]) -> Vec<&'static str> {
    flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect()
}
