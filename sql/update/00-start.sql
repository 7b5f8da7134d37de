\echo Use "ALTER EXTENSION append_delta UPDATE" to load this file. \quit
