# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's Prometheus and promtool, unpacked: installing the package would start a service.

FETCH_PROMETHEUS := apt-get -qq -o APT::Sandbox::User=root download prometheus

# The package lists may be missing, or name a version that an update has replaced.
build/prometheus/promtool:
	@echo "  GET prometheus"
	@rm -rf $(@D) && mkdir -p $(@D)
	@cd $(@D) && { $(FETCH_PROMETHEUS) || { apt-get update -qq && $(FETCH_PROMETHEUS); }; }
	@cd $(@D) && dpkg-deb -x *.deb tree && mv tree/usr/bin/prometheus tree/usr/bin/promtool .
	@rm -rf $(@D)/tree $(@D)/*.deb

test-tools: build/prometheus/promtool
