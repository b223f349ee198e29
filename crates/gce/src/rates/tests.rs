use super::*;
use crate::Gpu;

fn shape(name: &str, cpus: i64, gib: i64) -> Shape {
    Shape { name: name.into(), cpus, memory_mib: gib * 1024, ..Shape::default() }
}

fn l4(count: i64) -> Option<Gpu> {
    Some(Gpu { name: "nvidia-l4".into(), count })
}

fn rates() -> Rates {
    let mut rates = Rates::default();
    for (series, usage, core, ram) in [
        ("N2 Instance", "OnDemand", 0.031611, 0.004237),
        ("Spot Preemptible N2 Instance", "Preemptible", 0.01, 0.001),
        ("N2 Custom Instance", "OnDemand", 9.0, 9.0),
        ("N2 Sole Tenancy Instance", "OnDemand", 9.0, 9.0),
        ("Reserved N2 Instance", "OnDemand", 9.0, 9.0),
        ("N2 Instance", "Commit1Yr", 9.0, 9.0),
        ("N1 Predefined Instance", "OnDemand", 0.03, 0.004),
        ("N2D AMD Instance", "OnDemand", 0.02, 0.003),
        ("C4A Arm Instance", "OnDemand", 0.03, 0.003),
        ("Compute optimized", "OnDemand", 0.04, 0.005),
        ("M3 Memory-optimized Instance", "OnDemand", 0.03, 0.005),
        ("E2 Instance", "OnDemand", 0.02, 0.003),
        ("G2 Instance", "OnDemand", 0.025, 0.003),
        ("C3 Instance", "OnDemand", 0.03, 0.004),
    ] {
        rates.add(&format!("{series} Core running in Americas"), usage, "h", core);
        rates.add(&format!("{series} Ram running in Americas"), usage, "GiBy.h", ram);
    }
    rates.add("Nvidia L4 GPU running in Americas", "OnDemand", "h", 0.5);
    rates.add("Nvidia L4 GPU attached to DWS Defined Duration VMs running in Americas", "OnDemand", "h", 9.0);
    rates.add("SSD backed Local Storage in Iowa", "OnDemand", "GiBy.mo", 0.073);
    rates
}

#[test]
fn a_price_is_the_sum_of_its_parts_and_of_no_other_products() {
    for (shape, spot, expected) in [
        (shape("n2-standard-4", 4, 16), false, 0.194236),
        (shape("n2-standard-4", 4, 16), true, 0.056),
        (shape("n1-highcpu-2", 2, 2), false, 0.068),
        (shape("n2d-standard-2", 2, 8), false, 0.064),
        (shape("c4a-standard-1", 1, 4), false, 0.042),
        (shape("c2-standard-4", 4, 16), false, 0.24),
        (shape("m3-ultramem-32", 32, 976), false, 5.84),
        (shape("e2-small", 2, 2), false, 0.016),
        (Shape { gpu: l4(2), ..shape("g2-standard-24", 24, 96) }, false, 1.888),
        (Shape { local_ssds: 2, ..shape("c3-standard-8-lssd", 8, 32) }, false, 0.443),
    ] {
        let price = rates().price(&shape, spot).unwrap();
        assert!((price - expected).abs() < 1e-9, "{}: {price}", shape.name);
    }
}

#[test]
fn a_type_that_lacks_any_rate_has_no_price() {
    let unknown = Some(Gpu { name: "nvidia-new".into(), count: 1 });
    assert_eq!(rates().price(&shape("n4-standard-2", 2, 8), false), None);
    assert_eq!(rates().price(&shape("e2-standard-2", 2, 8), true), None);
    assert_eq!(rates().price(&Shape { gpu: unknown, ..shape("g2-standard-4", 4, 16) }, false), None);
}

#[test]
fn estimates_are_within_a_fifth_of_the_list() {
    for (shape, list) in [
        (shape("n2-standard-4", 4, 16), 0.1942),
        (shape("e2-medium", 2, 4), 0.0335),
        (Shape { arm: true, ..shape("c4a-standard-8", 8, 32) }, 0.3592),
        (Shape { gpu: l4(1), ..shape("g2-standard-4", 4, 16) }, 0.7068),
    ] {
        assert!((estimate(&shape) / list - 1.0).abs() < 0.2, "{}: {}", shape.name, estimate(&shape));
    }
}

#[test]
fn z3_pays_the_generic_ssd_rate_of_its_capacity_type_however_that_is_filed() {
    let mut rates = rates();
    for (prefix, usage) in [("", "OnDemand"), ("Spot Preemptible ", "Preemptible")] {
        rates.add(&format!("{prefix}Z3 Instance Core running in Americas"), usage, "h", 1.0);
        rates.add(&format!("{prefix}Z3 Instance Ram running in Americas"), usage, "GiBy.h", 1.0);
        rates.add(&format!("{prefix}Z3 Instance Local SSD running in Americas"), usage, "GiBy.mo", 9.0);
    }
    rates.add("SSD backed Local Storage attached to Spot Preemptible VMs", "OnDemand", "GiBy.mo", 0.0365);
    for (name, spot, expected) in [("z3-a", false, 2.3), ("z3-a", true, 2.15), ("z3-a-metal", false, 2.6)] {
        let price = rates.price(&Shape { local_ssds: 1, ..shape(name, 1, 1) }, spot).unwrap();
        assert!((price - expected).abs() < 1e-9, "{name}: {price}");
    }
}
