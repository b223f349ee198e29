//! What EC2 sells, for `--provider aws` with no catalog file.

#[cfg(not(feature = "aws"))]
pub use absent::Survey;
#[cfg(feature = "aws")]
pub use tenon_aws::sdk::Survey;

#[cfg(not(feature = "aws"))]
mod absent {
    use tenon_aws::{Ec2NodeClassSpec, Settings};
    use tenon_model::Catalog;

    /// This build can take none.
    pub enum Survey {}

    impl Survey {
        pub fn take(_: Settings) -> Result<Self, String> {
            Err("this build cannot call AWS, as it lacks the `aws` feature".into())
        }

        pub fn notes(&self) -> Vec<String> {
            match *self {}
        }

        pub fn catalog(&self) -> Catalog {
            match *self {}
        }

        pub fn catalog_of(&self, _: &Ec2NodeClassSpec) -> Result<Catalog, String> {
            match *self {}
        }
    }
}
