//! `tenon catalog`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use clap::Args;
use tenon_cloud::{CatalogFile, Catalogs, Mutators, Overlay, Scope};
use tenon_controller::index::Index;
use tenon_model::labels::{ARCH, ON_DEMAND, SPOT};
use tenon_model::resources::{CPU, MEMORY, PODS, is_extended};
use tenon_model::{Catalog, InstanceType, Specialty};

use crate::BadInput;
use crate::inputs::InputArgs;
use crate::output::{self, Format, SAMPLE_NOTE, counted};
use crate::world::World;

#[derive(Args)]
pub struct CatalogArgs {
    #[command(flatten)]
    input: InputArgs,
    /// Only what this NodePool may buy, with the mutators that are confined to it
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// json is the format that --catalog reads
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub fn print(args: &CatalogArgs) -> anyhow::Result<()> {
    let mut world = args.input.load_for_catalog()?;
    world.obey_gates();
    let (index, sample, mut notes) = (&world.index, world.sample, world.notes.clone());
    let catalog = match &args.pool {
        Some(name) => of_pool(index, name)?,
        None => of_no_pool(&world),
    };
    if args.pool.is_none() && index.node_pools().next().is_some() {
        notes.push("This is what no pool in particular sees. Give --pool for what one of them may buy.".into());
    }
    notes.extend(sample.then(|| SAMPLE_NOTE.into()));
    if args.output == Format::Table {
        return output::print(|out| table(out, &catalog).and_then(|()| output::notes(out, &notes)));
    }
    // The JSON is a catalog file, which has no place for them. A closed standard error does not spoil it.
    let _ = output::notes(&mut io::stderr(), &notes);
    output::print(|out| CatalogFile { catalog, sample }.write(&mut *out).and_then(|()| writeln!(out)))
}

fn of_pool(index: &Index, name: &str) -> Result<Arc<Catalog>, BadInput> {
    let pool = index.node_pool(name).and_then(|_| index.pool(name)).ok_or_else(|| {
        let names: Vec<_> = index.node_pools().filter_map(|pool| pool.metadata.name.as_deref()).collect();
        BadInput::new(format!("--pool {name}: there is no such pool; there are [{}]", names.join(", ")))
    })?;
    let allowed = pool.catalog.types().iter().filter_map(|own| {
        let offerings = own.offerings.iter().filter(|offering| pool.allows(&pool.requirements, own, offering));
        let offerings: Vec<_> = offerings.cloned().collect();
        (!offerings.is_empty()).then(|| Arc::new(InstanceType { offerings, ..InstanceType::clone(own) }))
    });
    Ok(Arc::new(pool.catalog.with_types(allowed.collect())))
}

fn of_no_pool(World { index, raw, sold_out, .. }: &World) -> Arc<Catalog> {
    let overlays = index.overlays().map(|overlay| Overlay::from(&**overlay));
    let mutators = Mutators {
        overlays: overlays.filter(|overlay| !index.catalogs().conflicts().contains_key(&overlay.name)).collect(),
        configured: index.config().mutators.clone(),
        sold_out: sold_out.keys().cloned().collect(),
        ..Mutators::default()
    };
    let catalogs = mutators.apply(&[Scope { raw: raw.clone(), ..Scope::default() }], &Catalogs::default());
    catalogs.for_sale("").cloned().unwrap_or_default()
}

fn table(out: &mut dyn Write, catalog: &Catalog) -> io::Result<()> {
    let mut types: Vec<_> = catalog.types().iter().collect();
    types.sort_by_key(|own| (own.name.split(['.', '-']).next(), own.capacity.get(CPU), own.capacity.get(MEMORY)));
    let headings = ["TYPE", "ARCH", ">CPU", ">MEMORY", ">PODS", ">ZONES", ">ON-DEMAND", ">SPOT", "ALSO"];
    output::table(out, headings, types.into_iter().map(|own| row(own)))?;
    let count = counted(catalog.types().len(), "type");
    writeln!(out, "\n{count}. Sizes are allocatable, and prices are $/hour in the cheapest zone.")
}

fn row(own: &InstanceType) -> [String; 9] {
    let on_sale = || own.offerings.iter().filter(|offering| offering.available);
    let price = |capacity_type: &str| {
        let prices =
            on_sale().filter(|offering| *offering.capacity_type == *capacity_type).map(|offering| offering.price);
        prices.reduce(f64::min).map_or_else(|| "-".into(), |price| format!("{price:.4}"))
    };
    let kind = match own.specialty {
        Specialty::Burstable => Some("burstable".into()),
        Specialty::Metal => Some("metal".into()),
        Specialty::Ordinary | Specialty::Accelerated => None,
    };
    let extended = own.allocatable.iter().filter(|(name, _)| is_extended(name));
    let also: Vec<_> = kind.into_iter().chain(extended.map(|(name, amount)| format!("{name}={amount}"))).collect();
    [
        own.name.to_string(),
        own.labels.get(ARCH).map_or("-", |arch| arch).into(),
        format!("{:.2}", own.allocatable.get(CPU).as_f64()),
        format!("{:.1}Gi", own.allocatable.get(MEMORY).as_f64() / f64::from(1 << 30)),
        own.allocatable.get(PODS).to_string(),
        on_sale().map(|offering| &offering.zone).collect::<BTreeSet<_>>().len().to_string(),
        price(ON_DEMAND),
        price(SPOT),
        also.join(", "),
    ]
}
