//! Streams the items of a JSON report, one at a time.

mod guard;

use std::fmt;
use std::io::BufReader;
use std::marker::PhantomData;

pub use guard::Allowance;
use guard::Guard;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::error::Stop;
use super::input::Input;
use super::{CappedText, Cause};

/// Takes in an object field by field.
pub trait Fields {
    /// Must consume the field's value.
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;

    /// Called after an object's last field.
    fn end<E: serde::de::Error>(&mut self) -> Result<(), E> {
        Ok(())
    }
}

/// Reads a document that is one object.
pub fn read(input: Input<'_>, allowance: &Allowance, fields: &mut impl Fields) -> Result<(), Stop> {
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Guard::new(input, allowance)));
    Object(fields).deserialize(&mut parser).and_then(|()| parser.end()).map_err(|error| {
        let reason = CappedText::shorten(error.to_string(), 400);
        match (allowance.exceeded.get(), error.classify()) {
            (Some(limit), _) => limit.into(),
            (None, Category::Data) => Stop::Refused(Cause::Malformed(reason)),
            (None, _) => Stop::Broken(reason),
        }
    })
}

pub fn ignore<'de, M: MapAccess<'de>>(map: &mut M) -> Result<(), M::Error> {
    map.next_value::<IgnoredAny>().map(drop)
}

/// Hands each item of the list that is the next value to `take`.
pub fn each<'de, M: MapAccess<'de>, T: DeserializeOwned>(
    map: &mut M,
    take: impl FnMut(T) -> Result<(), M::Error>,
) -> Result<(), M::Error> {
    map.next_value_seed(Each(take, PhantomData))
}

/// Hands the fields of each object in the list that is the next value to `fields`.
pub fn each_object<'de, M: MapAccess<'de>>(map: &mut M, fields: &mut impl Fields) -> Result<(), M::Error> {
    map.next_value_seed(Objects(fields))
}

struct Object<'a, F>(&'a mut F);

impl<'de, F: Fields> DeserializeSeed<'de> for Object<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, F: Fields> Visitor<'de> for Object<'_, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.0.field(&key, &mut map)?;
        }
        self.0.end()
    }
}

struct Objects<'a, F>(&'a mut F);

impl<'de, F: Fields> DeserializeSeed<'de> for Objects<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, F: Fields> Visitor<'de> for Objects<'_, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of objects")
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<(), S::Error> {
        while list.next_element_seed(Object(self.0))?.is_some() {}
        Ok(())
    }
}

struct Each<T, F>(F, PhantomData<T>);

impl<'de, T: DeserializeOwned, E: fmt::Display, F: FnMut(T) -> Result<(), E>> DeserializeSeed<'de> for Each<T, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: DeserializeOwned, E: fmt::Display, F: FnMut(T) -> Result<(), E>> Visitor<'de> for Each<T, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<S: SeqAccess<'de>>(mut self, mut list: S) -> Result<(), S::Error> {
        while let Some(item) = list.next_element()? {
            self.0(item).map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}
