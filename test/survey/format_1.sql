-- A survey as format 1 wrote it. Never edit this: later formats must open it.
PRAGMA application_id = 1380273457;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE aps (
    id INTEGER PRIMARY KEY, bssid TEXT NOT NULL, ssid TEXT NOT NULL, frequency_mhz INTEGER NOT NULL,
    UNIQUE (bssid, ssid, frequency_mhz)
);
INSERT INTO "aps" VALUES(1,'aa:bb:cc:00:00:01','lab''; --',2412);
INSERT INTO "aps" VALUES(2,'ap2','',0);
CREATE TABLE readings (
    sample INTEGER NOT NULL REFERENCES samples, position INTEGER NOT NULL, ap INTEGER NOT NULL REFERENCES aps,
    rssi_dbm REAL NOT NULL, age_s REAL NOT NULL, x REAL NOT NULL, y REAL NOT NULL,
    original_x REAL, original_y REAL,
    PRIMARY KEY (sample, position)
) WITHOUT ROWID;
INSERT INTO "readings" VALUES(1,0,1,-50.0,0.5,1.0,1.0,0.0,1.0);
INSERT INTO "readings" VALUES(1,1,2,-70.5,0.0,1.0,1.0,0.0,1.0);
INSERT INTO "readings" VALUES(2,0,1,-50.0,0.5,2.0,1.0,1.0,1.0);
INSERT INTO "readings" VALUES(2,1,2,-70.5,0.0,2.0,1.0,1.0,1.0);
CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    receiver TEXT NOT NULL, run TEXT NOT NULL, listened TEXT NOT NULL, connected TEXT NOT NULL,
    seq INTEGER NOT NULL, floor INTEGER NOT NULL, stamp REAL,
    x REAL NOT NULL, y REAL NOT NULL, yaw REAL, z REAL NOT NULL, odom_x REAL, odom_y REAL, odom_yaw REAL,
    original_x REAL, original_y REAL, original_yaw REAL,
    UNIQUE (receiver, run, seq)
);
INSERT INTO "samples" VALUES(1,'pi','r','all','',0,0,7.0,1.0,1.0,0.5,0.0,NULL,NULL,NULL,0.0,1.0,0.5);
INSERT INTO "samples" VALUES(2,'pi','r','all','',1,0,7.0,2.0,1.0,0.5,0.0,NULL,NULL,NULL,1.0,1.0,0.5);
CREATE TABLE slam_maps (
    run TEXT NOT NULL, floor INTEGER NOT NULL, resolution REAL NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, yaw REAL, width INTEGER NOT NULL, cells BLOB NOT NULL,
    UNIQUE (run, floor)
);
INSERT INTO "slam_maps" VALUES('r',0,0.05,1.0,2.0,0.0,3,X'789C6348F90F0001CA0164');
COMMIT;
