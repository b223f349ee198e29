//! A catalog laid out flat, so that a requirement becomes a bitset over its offerings.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenon_model::{Catalog, Choice, InstanceType, Offering, Text};

use super::amounts::{Amounts, Dimensions};

/// An index into a shelf's offerings.
pub type Item = usize;

pub struct Shelf<'a> {
    pub catalog: &'a Catalog,
    /// By type.
    pub allocatable: Vec<Amounts>,
    /// Every item, cheapest first.
    pub by_price: Vec<Item>,
    type_of: Vec<usize>,
    first_item: Vec<Item>,
    columns: RefCell<FxHashMap<Text, Rc<Column<'a>>>>,
}

/// One label of every item.
pub struct Column<'a> {
    pub values: IndexSet<Option<&'a Text>, FxBuildHasher>,
    /// By item, an index into `values`.
    pub cells: Vec<u32>,
}

impl<'a> Shelf<'a> {
    pub fn new(catalog: &'a Catalog, dimensions: &Dimensions) -> Self {
        let (mut type_of, mut first_item, mut prices) = (Vec::new(), Vec::new(), Vec::new());
        for (index, instance_type) in catalog.types().iter().enumerate() {
            first_item.push(type_of.len());
            type_of.extend(instance_type.offerings.iter().map(|_| index));
            prices.extend(instance_type.offerings.iter().map(|offering| offering.price));
        }
        let mut by_price: Vec<_> = (0..type_of.len()).collect();
        by_price.sort_by(|&a, &b| prices[a].total_cmp(&prices[b]));
        let allocatable = catalog.types().iter().map(|each| dimensions.room(&each.allocatable, &each.attach_limits));
        Self { catalog, allocatable: allocatable.collect(), by_price, type_of, first_item, columns: RefCell::default() }
    }

    pub fn len(&self) -> usize {
        self.type_of.len()
    }

    pub fn type_of(&self, item: Item) -> usize {
        self.type_of[item]
    }

    /// All the offerings of the item's type.
    pub fn siblings(&self, item: Item) -> Range<Item> {
        let first = self.first_item[self.type_of[item]];
        first..first + self.instance_type(item).offerings.len()
    }

    pub fn instance_type(&self, item: Item) -> &'a InstanceType {
        &self.catalog.types()[self.type_of[item]]
    }

    pub fn offering(&self, item: Item) -> &'a Offering {
        &self.instance_type(item).offerings[item - self.first_item[self.type_of[item]]]
    }

    pub fn choice(&self, item: Item) -> Choice {
        let instance_type = self.catalog.types()[self.type_of[item]].clone();
        Choice { instance_type, offering: item - self.siblings(item).start }
    }

    pub fn all(&self) -> FixedBitSet {
        let mut items = self.none();
        items.insert_range(..);
        items
    }

    pub fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.len())
    }

    pub fn column(&self, key: &str) -> Rc<Column<'a>> {
        if let Some(column) = self.columns.borrow().get(key) {
            return column.clone();
        }
        let mut values = IndexSet::default();
        let cells = (0..self.len()).map(|item| self.instance_type(item).label(self.offering(item), key));
        let cells = cells.map(|value| values.insert_full(value).0 as u32).collect();
        let column = Rc::new(Column { values, cells });
        self.columns.borrow_mut().insert(key.into(), column.clone());
        column
    }

    /// The items whose value of `key` passes. Each distinct value is tested once.
    pub fn select(&self, key: &str, passes: impl Fn(Option<&Text>) -> bool) -> FixedBitSet {
        let column = self.column(key);
        let verdicts: Vec<bool> = column.values.iter().map(|&value| passes(value)).collect();
        if verdicts.iter().all(|&verdict| verdict) {
            return self.all();
        }
        let mut items = self.none();
        items.extend((0..self.len()).filter(|&item| verdicts[column.cells[item] as usize]));
        items
    }
}
