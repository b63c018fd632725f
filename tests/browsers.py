"""Headless browsers that can reach nothing but this machine."""

import os
import shutil

import pytest
from selenium import webdriver

os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}


def _program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"needs {names[0]} on PATH")


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium")
    switches = "headless disable-gpu disable-quic no-first-run disable-sync no-proxy-server"
    for switch in f"{switches} disable-background-networking disable-component-update".split():
        options.add_argument(f"--{switch}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox", "firefox-esr")
    options.add_argument("-headless")
    preferences = {
        "network.dns.disabled": True,
        "network.trr.mode": 5,  # no DNS over HTTPS either
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


def resize(browser, width, height):
    """Sets the size of the page itself, which may be less than a window can shrink to."""
    if browser.name == "firefox":
        size = {"width": width, "height": height}
        browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=size)
    else:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


BROWSERS = {"chromium": chromium, "firefox": firefox}
