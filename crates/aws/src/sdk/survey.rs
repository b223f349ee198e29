//! The region's catalog for commands that launch nothing. Every call made here only reads.

use std::collections::BTreeSet;

use aws_config::ConfigLoader;
use tenon_model::{Catalog, Requirements};
use tokio::runtime::Runtime;

use super::catalog::{Described, Reach};
use super::clients::Clients;
use super::prices::Prices;
use super::resolve::{Account, Subnet};
use crate::Settings;
use crate::class::Ec2NodeClassSpec;

pub struct Survey {
    account: Account,
    types: Vec<Described>,
    prices: Prices,
    /// One for each of the region's zones.
    zones: Vec<Subnet>,
    runtime: Runtime,
}

impl Survey {
    /// Blocks, as do the other methods. An error is a sentence.
    pub fn take(settings: Settings) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let (region, clients) =
            runtime.block_on(Clients::load(ConfigLoader::default())).map_err(|error| error.to_string())?;
        let account = Account::new(settings, region, &clients);
        let lookups = runtime.block_on(async {
            let rest = async {
                Ok(tokio::join!(account.on_demand_prices(), account.spot_prices(), account.search_subnets(None)))
            };
            tokio::try_join!(account.instance_types(), rest)
        });
        let (types, (on_demand, spot, subnets)) = lookups.map_err(|failure| failure.to_string())?;
        // Karpenter's IAM policy leaves subnets as the only source of zone IDs, which a plan can do without.
        let subnets = subnets.unwrap_or_default();
        let zone = |zone: &String| {
            let bare = || Subnet { id: String::new(), zone: zone.clone(), zone_id: String::new(), free_addresses: 0 };
            subnets.iter().find(|subnet| subnet.zone == *zone).cloned().unwrap_or_else(bare)
        };
        let zones = types.iter().flat_map(|own| &own.zones).collect::<BTreeSet<_>>().into_iter().map(zone).collect();
        Ok(Self { account, types, prices: Prices { on_demand, spot }, zones, runtime })
    }

    /// What a reader should know of the catalogs, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let source = format!("The catalog is EC2's, for {}.", self.account.region);
        [source].into_iter().chain(self.prices.caveats()).collect()
    }

    /// That of a default class with a subnet in every zone.
    pub fn catalog(&self) -> Catalog {
        let (spec, needs) = (&Ec2NodeClassSpec::default(), &[Requirements::default()]);
        self.within(&Reach { spec, subnets: &self.zones, needs, reservations: &[], placement_group: None })
    }

    /// The error is why the class would not be Ready. Its profile, permissions and alias's version are not checked.
    pub fn catalog_of(&self, spec: &Ec2NodeClassSpec) -> Result<Catalog, String> {
        let account = &self.account;
        let lookups = self.runtime.block_on(async {
            tokio::try_join!(
                account.subnets(spec),
                account.security_groups(spec),
                account.needs_without_cluster(spec),
                account.reservations(spec),
                account.placement_group(spec),
            )
        });
        let (subnets, _, needs, reservations, group) = lookups.map_err(|failure| failure.to_string())?;
        let placement_group = group.as_ref();
        Ok(self.within(&Reach { spec, subnets: &subnets, needs: &needs, reservations: &reservations, placement_group }))
    }

    fn within(&self, reach: &Reach<'_>) -> Catalog {
        reach.catalog(&self.types, &self.prices, &self.account.settings, &self.account.region)
    }
}
