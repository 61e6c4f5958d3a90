-- The index for src/app/search.ts. A row of a table WITHOUT ROWID is written once, and Drizzle can't declare one.
CREATE TABLE meeting_words (
	tenant_id text NOT NULL,
	word text NOT NULL,
	meeting_id text NOT NULL,
	PRIMARY KEY (tenant_id, word, meeting_id)
) WITHOUT ROWID;
--> statement-breakpoint
-- From each position in each word that a tenant uses, the next 8 characters. They find what occurs inside a word.
CREATE TABLE word_endings (
	tenant_id text NOT NULL,
	ending text NOT NULL,
	word text NOT NULL,
	PRIMARY KEY (tenant_id, ending, word)
) WITHOUT ROWID;
--> statement-breakpoint
-- SQLite has no procedures. Inserting into this view moves a meeting's words from one text to another.
CREATE VIEW reindexing (tenant, meeting, was, becomes) AS SELECT '', '', '', '' WHERE 0;
--> statement-breakpoint
-- A word of over 24 characters, such as a sentence in Chinese, is halved until it fits. The halves overlap by 7, so
-- that every run of 8 is whole in one of them.
CREATE TRIGGER reindex INSTEAD OF INSERT ON reindexing
BEGIN
	INSERT INTO word_changes (tenant, meeting, word, kept)
	SELECT NEW.tenant, NEW.meeting, word, max(kept) FROM (
		WITH RECURSIVE piece (word, kept) AS (
			SELECT part.value, side.key FROM json_each(json_array(NEW.was, NEW.becomes)) side,
				json_each('[' || replace(json_quote(side.value), ' ', '","') || ']') part
			UNION ALL SELECT substr(word, 1, length(word) / 2 + 4), kept FROM piece WHERE length(word) > 24
			UNION ALL SELECT substr(word, length(word) / 2 - 2), kept FROM piece WHERE length(word) > 24
		) SELECT word, kept FROM piece WHERE length(word) BETWEEN 1 AND 24
	) GROUP BY word HAVING min(kept) = max(kept);
END;
--> statement-breakpoint
CREATE VIEW word_changes (tenant, meeting, word, kept) AS SELECT '', '', '', 0 WHERE 0;
--> statement-breakpoint
CREATE TRIGGER word_comes INSTEAD OF INSERT ON word_changes WHEN NEW.kept
BEGIN
	INSERT OR IGNORE INTO word_endings SELECT NEW.tenant, substr(NEW.word, key + 1, 8), NEW.word
	FROM json_each('[' || substr('0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0', 1, 2 * length(NEW.word) - 1) || ']')
	WHERE NOT EXISTS (SELECT 1 FROM meeting_words WHERE tenant_id = NEW.tenant AND word = NEW.word);
	INSERT OR IGNORE INTO meeting_words VALUES (NEW.tenant, NEW.word, NEW.meeting);
END;
--> statement-breakpoint
-- A word that no meeting uses any more leaves no trace.
CREATE TRIGGER word_goes INSTEAD OF INSERT ON word_changes WHEN NOT NEW.kept
BEGIN
	DELETE FROM meeting_words WHERE tenant_id = NEW.tenant AND word = NEW.word AND meeting_id = NEW.meeting;
	DELETE FROM word_endings WHERE tenant_id = NEW.tenant AND word = NEW.word
	AND NOT EXISTS (SELECT 1 FROM meeting_words WHERE tenant_id = NEW.tenant AND word = NEW.word)
	AND ending IN (
		SELECT substr(NEW.word, key + 1, 8)
		FROM json_each('[' || substr('0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0', 1, 2 * length(NEW.word) - 1) || ']')
	);
END;
--> statement-breakpoint
CREATE TRIGGER meetings_inserted AFTER INSERT ON meetings
BEGIN
	INSERT INTO reindexing VALUES (NEW.tenant_id, NEW.id, '', NEW.search_text);
END;
--> statement-breakpoint
CREATE TRIGGER meetings_updated AFTER UPDATE OF search_text ON meetings
BEGIN
	INSERT INTO reindexing VALUES (NEW.tenant_id, NEW.id, OLD.search_text, NEW.search_text);
END;
--> statement-breakpoint
CREATE TRIGGER meetings_deleted AFTER DELETE ON meetings
BEGIN
	INSERT INTO reindexing VALUES (OLD.tenant_id, OLD.id, OLD.search_text, '');
END;
