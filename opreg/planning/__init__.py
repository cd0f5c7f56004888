"""Operator -> Plan. Planning writes nothing and starts nothing. Every build imports this file, so it stays empty."""
