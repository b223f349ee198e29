//! moto in server mode: an imitation of AWS that owes nothing to this project.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::region::{self, CLUSTER, IMAGES, NODE_ROLE, QUEUE};
use crate::port::Port;
use crate::process::Process;
use crate::{Cluster, Tenon, eventually, programs};

const VERSION: &str = "5.2.7";

pub struct Moto {
    _process: Process,
    port: Port,
}

impl Moto {
    /// Its one image.
    pub const IMAGE: &str = IMAGES[0].id;

    /// Has the cluster, its node role and queue, and a subnet and a security group that are tagged for discovery.
    pub async fn start(cluster: &Cluster) -> Result<Self> {
        let python = tokio::task::spawn_blocking(installed).await??;
        let (port, folder) = (Port::reserve()?, cluster.plane.folder());
        let images = folder.join("images.json");
        let image = json!({
            "ami_id": Self::IMAGE, "name": "node", "description": "node", "owner_id": region::ACCOUNT, "public": false,
            "state": "available", "architecture": "x86_64", "virtualization_type": "hvm", "hypervisor": "xen",
            "image_type": "machine", "platform": null, "root_device_type": "ebs", "root_device_name": "/dev/xvda",
            "sriov": "simple",
        });
        fs::write(&images, json!([image]).to_string())?;
        let mut command = Process::command(&python);
        command.args(["-m", "moto.server", "-H", "127.0.0.1", "-p", &port.number.to_string()]);
        command.env("MOTO_AMIS_PATH", images).env("AWS_EC2_METADATA_DISABLED", "true");
        let mut process = Process::spawn(&mut command, folder.join("moto.log"))?;
        eventually("moto listens", async || {
            process.check_running()?;
            Ok(port.api()?.get("/moto-api/").await.ok())
        })
        .await?;
        let moto = Self { _process: process, port };
        moto.furnish().await?;
        Ok(moto)
    }

    /// moto has no Pricing, which an isolated VPC does not call.
    pub fn tenon(&self) -> Tenon {
        let mut environment = super::environment(&self.port.url("http"));
        environment.push(("ISOLATED_VPC", "true".into()));
        Tenon::cloud("aws", environment)
    }

    /// The XML that answers a query, such as `Action=DescribeInstances`.
    pub async fn ec2(&self, query: &str) -> Result<String> {
        self.post("ec2", "/", format!("Version=2016-11-15&{query}")).await
    }

    async fn furnish(&self) -> Result<()> {
        let id = |xml: String, name: &str| -> Result<String> {
            let after = xml.split_once(&format!("<{name}>")).with_context(|| format!("no {name} in {xml}"))?.1;
            Ok(after.chars().take_while(|c| *c != '<').collect())
        };
        let subnet = id(self.ec2("Action=DescribeSubnets").await?, "subnetId")?;
        let group = id(self.ec2("Action=DescribeSecurityGroups").await?, "groupId")?;
        let tag = format!("Tag.1.Key=karpenter.sh/discovery&Tag.1.Value={CLUSTER}");
        self.ec2(&format!("Action=CreateTags&ResourceId.1={subnet}&ResourceId.2={group}&{tag}")).await?;
        let role = format!("Version=2010-05-08&Action=CreateRole&RoleName={NODE_ROLE}&AssumeRolePolicyDocument=%7B%7D");
        self.post("iam", "/", role).await?;
        self.post("sqs", "/", format!("Version=2012-11-05&Action=CreateQueue&QueueName={QUEUE}")).await?;
        let cluster = json!({
            "name": CLUSTER,
            "version": region::KUBERNETES,
            "roleArn": format!("arn:aws:iam::{}:role/{NODE_ROLE}", region::ACCOUNT),
            "resourcesVpcConfig": {"subnetIds": [subnet]},
            "kubernetesNetworkConfig": {"serviceIpv4Cidr": region::SERVICE_CIDR},
        });
        self.post("eks", "/clusters", cluster.to_string()).await.map(drop)
    }

    async fn post(&self, service: &str, path: &str, body: String) -> Result<String> {
        // moto reads the service and the region from the signature, and does not check it.
        let scope = format!("test/20260101/{}/{service}/aws4_request", region::NAME);
        let kind = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
        let request = http::Request::post(path)
            .header("authorization", format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"))
            .header("content-type", kind);
        Ok(self.port.api()?.client.request_text(request.body(body.into_bytes())?).await?)
    }
}

/// The Python of a virtual environment that has moto.
fn installed() -> Result<PathBuf> {
    let moto = format!("moto[ec2,eks,iam,sqs,ssm]=={VERSION}");
    Ok(programs::python_with(&format!("moto-{VERSION}"), &[&moto, "flask", "flask-cors"])?.join("bin/python"))
}
