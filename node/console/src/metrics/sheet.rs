//! Gathers metrics for Prometheus's encoder.

use prometheus::TextEncoder;
use prometheus::proto::{Bucket, Histogram, LabelPair, Metric, MetricFamily, MetricType};
use table::monitor::{BOUNDS_US, Latencies};

#[derive(Default)]
pub struct Sheet(pub Vec<MetricFamily>);

/// Takes the series of one metric.
pub struct Family<'a>(&'a mut MetricFamily);

impl Sheet {
    pub fn gauge(&mut self, name: &str, help: &str) -> Family<'_> {
        self.family(MetricType::GAUGE, name, help)
    }

    pub fn counter(&mut self, name: &str, help: &str) -> Family<'_> {
        self.family(MetricType::COUNTER, name, help)
    }

    pub fn histogram(&mut self, name: &str, help: &str) -> Family<'_> {
        self.family(MetricType::HISTOGRAM, name, help)
    }

    fn family(&mut self, kind: MetricType, name: &str, help: &str) -> Family<'_> {
        let mut family = MetricFamily::default();
        family.set_field_type(kind);
        family.set_name(name.to_owned());
        family.set_help(help.to_owned());
        Family(self.0.push_mut(family))
    }

    pub fn encode(mut self) -> String {
        self.0.retain(|family| !family.get_metric().is_empty());
        TextEncoder.encode_to_string(&self.0).expect("each family has a name and a series")
    }
}

impl Family<'_> {
    /// For a metric without labels.
    pub fn is(&mut self, value: f64) {
        self.add(&[], value);
    }

    pub fn add(&mut self, labels: &[(&str, &str)], value: f64) {
        match self.0.get_field_type() {
            MetricType::COUNTER => self.series(labels).mut_counter().set_value(value),
            _ => self.series(labels).mut_gauge().set_value(value),
        }
    }

    pub fn add_latencies(&mut self, labels: &[(&str, &str)], latencies: &Latencies) {
        let (mut histogram, mut so_far) = (Histogram::default(), 0);
        histogram.set_sample_count(latencies.count());
        histogram.set_sample_sum(latencies.total_us as f64 / 1e6);
        for (bound_us, count) in BOUNDS_US.into_iter().zip(latencies.buckets) {
            so_far += count;
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound_us as f64 / 1e6);
            bucket.set_cumulative_count(so_far);
            histogram.mut_bucket().push(bucket);
        }
        self.series(labels).set_histogram(histogram);
    }

    fn series(&mut self, labels: &[(&str, &str)]) -> &mut Metric {
        let series = self.0.mut_metric().push_default();
        for &(name, value) in labels {
            let mut label = LabelPair::default();
            label.set_name(name.to_owned());
            label.set_value(value.to_owned());
            series.mut_label().push(label);
        }
        series
    }
}
