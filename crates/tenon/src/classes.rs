//! Applies the clouds' node classes that are in files to their catalogs.

use serde::de::DeserializeOwned;
use tenon_api::manifests::{InputError, Tree};
use tenon_aws::Ec2NodeClassSpec;
use tenon_gce::{GceNodeClassSpec, Joining};
use tenon_model::Catalog;

use crate::setup::Setup;
use crate::survey::Survey;

/// The class's raw catalog, and what to say of it after the class's name.
type Applied = (Catalog, Vec<String>);
pub type Apply = fn(&Tree, &Catalog, &Setup) -> Result<Applied, InputError>;

pub fn apply_ec2(class: &Tree, catalog: &Catalog, setup: &Setup) -> Result<Applied, InputError> {
    let spec: Ec2NodeClassSpec = spec_of(class)?;
    let mut catalog = tenon_aws::offline::apply(&spec, catalog).map_err(|faults| class.error_of(&faults))?;
    let note = if let Some(Survey::Ec2(survey)) = &setup.survey {
        catalog = survey.catalog_of(&spec).map_err(|cause| class.error_at("spec", cause))?;
        "was resolved by reading alone: its profile, its permissions and the version of an alias are not checked."
            .into()
    } else {
        let unapplied = tenon_aws::offline::unapplied(&spec).join(", ");
        format!("has the catalog's zones. Only EC2 can resolve its {unapplied}.")
    };
    Ok(noted(catalog, note, "its family and spec.kubelet"))
}

pub fn apply_gce(class: &Tree, catalog: &Catalog, setup: &Setup) -> Result<Applied, InputError> {
    let spec: GceNodeClassSpec = spec_of(class)?;
    let implied = if spec.startup_script.is_some() { Joining::SelfManaged } else { Joining::Gke };
    let applied = tenon_gce::offline::apply(&spec, setup.joining.unwrap_or(implied), catalog);
    let mut catalog = applied.map_err(|faults| class.error_of(&faults))?;
    let note = if let Some(Survey::Gce(survey)) = &setup.survey {
        catalog = survey.catalog_of(&spec).map_err(|cause| class.error_at("spec", cause))?;
        "was resolved without GKE: its cluster's zones, version and images, and its reservations, are not checked."
    } else {
        "has the catalog's zones. Only Compute Engine can resolve its images and reservations."
    };
    Ok(noted(catalog, note.into(), "its disks, its hardware and spec.kubeletConfiguration"))
}

fn spec_of<Spec: DeserializeOwned>(class: &Tree) -> Result<Spec, InputError> {
    let spec = class.get("spec").ok_or_else(|| class.error_at("spec", "this field is required: add it"))?;
    spec.read_strictly().map_err(|error| error.under("spec"))
}

/// `suspects` are the fields that rule types out.
fn noted(catalog: Catalog, note: String, suspects: &str) -> Applied {
    let is_useless = catalog.types().is_empty().then(|| format!("can use no type: check {suspects}."));
    (catalog, [note].into_iter().chain(is_useless).collect())
}
