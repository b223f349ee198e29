//! Reads a [`Tree`] into any `serde` type. The type decides what a scalar is: `8` suits a label as well as a count.

use std::borrow::Cow;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::InputError;
use super::tree::{Entry, Tree, Value};
use crate::Amount;

impl Tree<'_> {
    /// Passes over fields that `T` does not have.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        T::deserialize(Typed { tree: self, strict: false }).map_err(|error| error.at_line(self.line))
    }

    /// Refuses fields that `T` does not have.
    pub fn read_strictly<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        T::deserialize(Typed { tree: self, strict: true }).map_err(|error| error.at_line(self.line))
    }
}

#[derive(Clone, Copy)]
struct Typed<'t> {
    tree: &'t Tree<'t>,
    strict: bool,
}

impl<'t> Typed<'t> {
    fn not(self, wanted: &str) -> InputError {
        let found = match &self.tree.value {
            Value::Null => "nothing".into(),
            Value::Plain(text) | Value::Quoted(text) => format!("{:?}", text.chars().take(64).collect::<String>()),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a map".into(),
        };
        InputError::new(format!("write {wanted} here, not {found}"))
    }

    fn entries(self) -> Result<&'t [Entry<'t>], InputError> {
        match &self.tree.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(self.not("a map of `key: value` pairs")),
        }
    }

    fn integer<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        visitor.visit_i64(self.tree.text().and_then(integer).ok_or_else(|| self.not("a whole number"))?)
    }
}

/// Kubernetes reads YAML 1.1, where a leading zero means octal, and takes `3.0` for 3.
fn integer(text: &str) -> Option<i64> {
    let digits = if text.contains('_') { Cow::Owned(text.replace('_', "")) } else { Cow::Borrowed(text) };
    let digits = digits.strip_prefix('+').unwrap_or(&digits);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| i64::from_str_radix(digits.strip_prefix(prefix)?, radix).ok());
    let whole = || digits.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64);
    prefixed.or_else(|| digits.parse().ok()).or_else(whole)
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
            self.integer(visitor)
        }
    )*};
}

impl<'t> Deserializer<'t> for Typed<'t> {
    type Error = InputError;

    /// A number stays text unless it is whole and would print as it was written.
    fn deserialize_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        match &self.tree.value {
            Value::Null => visitor.visit_unit(),
            Value::Quoted(text) => visitor.visit_borrowed_str(text),
            Value::Plain(text) => {
                if let Ok(flag) = text.parse() {
                    visitor.visit_bool(flag)
                } else if let Some(number) = text.parse::<i64>().ok().filter(|number| number.to_string() == *text) {
                    visitor.visit_i64(number)
                } else {
                    visitor.visit_borrowed_str(text)
                }
            }
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        match self.tree.text().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "y" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "n" | "off") => visitor.visit_bool(false),
            _ => Err(self.not("true or false")),
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_f64<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        let number = self.tree.text().and_then(|text| text.parse::<f64>().ok()).filter(|number| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.not("a number"))?)
    }

    fn deserialize_str<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        let text = if self.tree.value == Value::Null { Some("") } else { self.tree.text() };
        visitor.visit_borrowed_str(text.ok_or_else(|| self.not("text"))?)
    }

    fn deserialize_string<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        if self.tree.value == Value::Null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// An unquoted amount is a YAML number before it is a quantity, so `010` is 8 and `1_000` is 1000.
    fn deserialize_newtype_struct<V: Visitor<'t>>(self, name: &str, visitor: V) -> Result<V::Value, InputError> {
        match &self.tree.value {
            Value::Plain(text)
                if name == Amount::NAME
                    && let Some(number) = integer(text) =>
            {
                visitor.visit_i64(number)
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        let items = self.tree.items().ok_or_else(|| self.not("a list, such as [a, b],"))?;
        visitor.visit_seq(Items { items: items.iter().enumerate(), strict: self.strict })
    }

    /// `kubectl apply` drops a key whose value is null, so a blank request is no request rather than one for 0.
    fn deserialize_map<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        visitor.visit_map(Entries { rest: self.entries()?, skip_nulls: !self.strict, strict: self.strict })
    }

    fn deserialize_struct<V: Visitor<'t>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, InputError> {
        let entries = self.entries()?;
        if self.strict
            && let Some((key, tree)) = entries.iter().find(|(key, _)| !fields.contains(&&**key))
        {
            return Err(InputError::unknown_field(key, fields).under(key).at_line(tree.line));
        }
        visitor.visit_map(Entries { rest: entries, skip_nulls: true, strict: self.strict })
    }

    fn deserialize_enum<V: Visitor<'t>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value, InputError> {
        let name = self.tree.text().ok_or_else(|| self.not(&format!("one of {}", names.join(", "))))?;
        visitor.visit_enum(BorrowedStrDeserializer::new(name))
    }

    fn deserialize_ignored_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, InputError> {
        // A type that reads its own map names no fields beforehand, so this is where a stray one shows.
        if self.strict { Err(InputError::unknown_field("", &[])) } else { visitor.visit_unit() }
    }

    forward_to_deserialize_any!(<W: Visitor<'t>> f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier);
}

struct Items<'t> {
    items: std::iter::Enumerate<std::slice::Iter<'t, Tree<'t>>>,
    strict: bool,
}

impl<'t> SeqAccess<'t> for Items<'t> {
    type Error = InputError;

    fn next_element_seed<S: DeserializeSeed<'t>>(&mut self, seed: S) -> Result<Option<S::Value>, InputError> {
        let Some((index, tree)) = self.items.next() else { return Ok(None) };
        let item = seed.deserialize(Typed { tree, strict: self.strict });
        item.map(Some).map_err(|error| error.under(&format!("[{index}]")).at_line(tree.line))
    }
}

struct Entries<'t> {
    rest: &'t [Entry<'t>],
    skip_nulls: bool,
    strict: bool,
}

impl<'t> MapAccess<'t> for Entries<'t> {
    type Error = InputError;

    fn next_key_seed<S: DeserializeSeed<'t>>(&mut self, seed: S) -> Result<Option<S::Value>, InputError> {
        let nulls = self.rest.iter().take_while(|(_, tree)| self.skip_nulls && tree.value == Value::Null).count();
        self.rest = &self.rest[nulls..];
        let Some((key, tree)) = self.rest.first() else { return Ok(None) };
        let read = seed.deserialize(BorrowedStrDeserializer::<InputError>::new(key));
        read.map(Some).map_err(|error| error.under(key).at_line(tree.line))
    }

    fn next_value_seed<S: DeserializeSeed<'t>>(&mut self, seed: S) -> Result<S::Value, InputError> {
        let (key, tree) = self.rest.split_off_first().ok_or_else(|| InputError::new("a value has no key"))?;
        seed.deserialize(Typed { tree, strict: self.strict }).map_err(|error| error.under(key).at_line(tree.line))
    }
}
