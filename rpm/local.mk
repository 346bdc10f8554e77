EXTRA_DIST += rpm/ibsm.spec
