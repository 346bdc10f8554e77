EXTRA_DIST += debian/changelog debian/control debian/copyright debian/ibsm.postinst \
	debian/ibsm.prerm debian/rules debian/source/format
