CREATE DATABASE shop;
CREATE TABLE shop.daily (guild Int64, revenue Int64) ENGINE = MergeTree ORDER BY guild;
CREATE TABLE shop.managers (user String, guild Int64) ENGINE = MergeTree ORDER BY user;
