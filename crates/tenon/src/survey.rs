//! What a cloud sells, for `--provider aws` or `gce` with no catalog file.

#[cfg(feature = "aws")]
pub use tenon_aws::sdk::Survey as Ec2Survey;
#[cfg(feature = "gce")]
pub use tenon_gce::sdk::Survey as GceSurvey;
use tenon_model::Catalog;

#[cfg(not(feature = "aws"))]
pub type Ec2Survey = absent::Survey<tenon_aws::Settings, tenon_aws::Ec2NodeClassSpec>;
#[cfg(not(feature = "gce"))]
pub type GceSurvey = absent::Survey<tenon_gce::Settings, tenon_gce::GceNodeClassSpec>;

pub enum Survey {
    Ec2(Box<Ec2Survey>),
    Gce(Box<GceSurvey>),
}

impl Survey {
    pub fn notes(&self) -> Vec<String> {
        match self {
            Self::Ec2(survey) => survey.notes(),
            Self::Gce(survey) => survey.notes(),
        }
    }

    pub fn catalog(&self) -> Catalog {
        match self {
            Self::Ec2(survey) => survey.catalog(),
            Self::Gce(survey) => survey.catalog(),
        }
    }
}

#[cfg(not(all(feature = "aws", feature = "gce")))]
mod absent {
    use std::convert::Infallible;
    use std::marker::PhantomData;

    use tenon_model::Catalog;

    /// This build can take none.
    pub struct Survey<Settings, Spec>(Infallible, PhantomData<(Settings, Spec)>);

    impl<Settings, Spec> Survey<Settings, Spec> {
        pub fn take(_: Settings) -> Result<Self, String> {
            Err("this build lacks the feature of the provider's name".into())
        }

        pub fn notes(&self) -> Vec<String> {
            match self.0 {}
        }

        pub fn catalog(&self) -> Catalog {
            match self.0 {}
        }

        pub fn catalog_of(&self, _: &Spec) -> Result<Catalog, String> {
            match self.0 {}
        }
    }
}
