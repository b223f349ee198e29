//! `tenon crds`.

use crate::output;

pub fn print() -> anyhow::Result<()> {
    let crds = tenon_api::crds().into_iter().chain([tenon_kwok::crd(), tenon_aws::crd(), tenon_gce::crd()]);
    let documents = crds.map(|crd| Ok(format!("---\n{}", serde_saphyr::to_string(&crd)?)));
    let text = documents.collect::<anyhow::Result<String>>()?;
    output::print(|out| out.write_all(text.as_bytes()))
}
