"""espnet_lite beside its peers. `make bench` runs it; docs/performance.md gives the method."""
