dist_doc_DATA = docs/migration.md
dist_doc_DATA += docs/lab.md docs/repair.md
dist_doc_DATA += docs/install.md docs/kernel.md docs/testing.md
dist_doc_DATA += CHANGELOG.md README.md docs/architecture.md docs/hardware.md
dist_doc_DATA += docs/alerts.yml docs/control.md docs/grafana.json docs/guide.md docs/monitoring.md
dist_doc_DATA += docs/routing.md docs/performance.md
dist_doc_DATA += docs/jobs.md docs/sa.md
dist_doc_DATA += docs/traffic.md
plotsdir = $(docdir)/plots
dist_plots_DATA = docs/plots/load.svg docs/plots/size-bandwidth.svg docs/plots/size-latency.svg
dist_doc_DATA += docs/tenants.md

dist_doc_DATA += docs/high-availability.md
dist_doc_DATA += docs/congestion.md
dist_doc_DATA += docs/virtual-ports.md
