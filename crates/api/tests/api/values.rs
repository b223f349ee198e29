use std::time;

use serde_json::json;
use tenon_api::{Duration, DurationOrNever, PriceChange, ResourceList, Taint, parse_go_duration};

use crate::{pool, yaml};

#[test]
fn a_pool_from_a_file_gets_the_defaults_of_the_crd() {
    let spec = serde_json::to_value(pool("").spec).unwrap();
    assert_eq!(spec["template"]["spec"]["expireAfter"], "720h");
    assert_eq!(
        spec["disruption"],
        json!({"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s", "budgets": [{"nodes": "10%"}]})
    );
}

#[test]
fn durations_keep_their_spelling() {
    for (text, seconds) in [("720h", Some(2_592_000)), ("90m", Some(5400)), ("30s1h", Some(3630)), ("Never", None)] {
        let duration: DurationOrNever = serde_json::from_value(json!(text)).unwrap();
        assert_eq!((json!(duration), duration.get()), (json!(text), seconds.map(time::Duration::from_secs)));
    }
    for text in ["", "5", "1d", "1.5h", "5ms", "-1h", "h", "1h30", "Never"] {
        assert!(text.parse::<Duration>().is_err(), "{text}");
    }
    assert_eq!("99999999999999999999999h".parse::<Duration>().unwrap().get().as_nanos(), i64::MAX as u128);
    assert_eq!(parse_go_duration("1.5h250ms"), Some(time::Duration::from_millis(5_400_250)));
}

#[test]
fn a_fraction_of_a_duration_loses_no_nanosecond() {
    assert_eq!(parse_go_duration("9.295s"), Some(time::Duration::from_millis(9295)));
}

#[test]
fn zero_needs_no_unit_in_a_go_duration_but_does_in_a_pool() {
    assert_eq!(parse_go_duration("0"), Some(time::Duration::ZERO));
    assert!("0".parse::<Duration>().is_err());
}

#[test]
fn quantities_may_be_bare_numbers() {
    let list: ResourceList = yaml("{a: 2, b: 0.1, c: 500m, d: '1e3', e: 1e3, f: 1Gi}");
    assert_eq!(list.to_string(), "a=2,b=100m,c=500m,d=1000,e=1000,f=1Gi");
    assert!(serde_json::from_str::<ResourceList>(r#"{"memory": "1GB"}"#).is_err());
}

#[test]
fn the_limit_on_nodes_is_a_count_and_not_a_resource() {
    let limits = pool("limits: {cpu: 100, nodes: 3}").spec.model_limits();
    assert_eq!((limits.capacity.to_string(), limits.nodes), ("cpu=100".into(), Some(3)));
    assert_eq!(pool("limits: {nodes: 0}").spec.model_limits().nodes, Some(0));
    assert!(pool("").spec.model_limits().is_empty());
}

#[test]
fn a_taint_is_read_in_either_form_and_written_as_an_object() {
    let object = json!({"key": "a", "value": "b", "effect": "NoExecute"});
    for written in [json!("a=b:NoExecute"), object.clone()] {
        assert_eq!(json!(serde_json::from_value::<Taint>(written).unwrap()), object);
    }
    assert!(serde_json::from_value::<Taint>(json!("a=b")).unwrap_err().to_string().contains("has no effect"));
}

#[test]
fn a_price_is_set_shifted_or_scaled_but_never_negative() {
    for (text, price) in [("0.5", 0.5), ("+0.25", 2.25), ("-3", 0.0), ("-25%", 1.5), ("+50%", 3.0), ("-100%", 0.0)] {
        assert_eq!(text.parse::<PriceChange>().unwrap().apply(2.0), price, "{text}");
    }
    for text in ["", "18%", "-101%", "NaN", "+inf", "1e3", "$1", "1,5", "--1", "+%"] {
        assert!(text.parse::<PriceChange>().is_err(), "{text}");
    }
}
