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
CREATE TRIGGER word_comes BEFORE INSERT ON meeting_words
WHEN NOT EXISTS (SELECT 1 FROM meeting_words WHERE tenant_id = NEW.tenant_id AND word = NEW.word)
BEGIN
	INSERT OR IGNORE INTO word_endings SELECT NEW.tenant_id, substr(NEW.word, key + 1, 8), NEW.word
	FROM json_each('[' || substr('0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0', 1, 2 * length(NEW.word) - 1) || ']');
END;
--> statement-breakpoint
-- A word that no meeting uses any more leaves no trace.
CREATE TRIGGER word_goes AFTER DELETE ON meeting_words
WHEN NOT EXISTS (SELECT 1 FROM meeting_words WHERE tenant_id = OLD.tenant_id AND word = OLD.word)
BEGIN
	DELETE FROM word_endings WHERE tenant_id = OLD.tenant_id AND word = OLD.word AND ending IN (
		SELECT substr(OLD.word, key + 1, 8)
		FROM json_each('[' || substr('0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0', 1, 2 * length(OLD.word) - 1) || ']')
	);
END;
--> statement-breakpoint
-- SQLite has no procedures. Inserting here stores nothing, and moves a meeting's words from one text to another.
-- It is no view, because D1's export puts views after their triggers, and then can't be imported.
CREATE TABLE reindexing (tenant text, meeting text, was text, becomes text);
--> statement-breakpoint
-- A word of over 24 characters, such as a sentence in Chinese, is halved until it fits. The halves overlap by 7, so
-- that every run of 8 is whole in one of them.
CREATE TRIGGER reindex BEFORE INSERT ON reindexing
BEGIN
	DELETE FROM meeting_words WHERE tenant_id = NEW.tenant AND meeting_id = NEW.meeting AND word IN (
		WITH RECURSIVE piece (word, kept) AS (
			SELECT part.value, side.key FROM json_each(json_array(NEW.was, NEW.becomes)) side,
				json_each('[' || replace(json_quote(side.value), ' ', '","') || ']') part
			UNION ALL SELECT substr(word, 1, length(word) / 2 + 4), kept FROM piece WHERE length(word) > 24
			UNION ALL SELECT substr(word, length(word) / 2 - 2), kept FROM piece WHERE length(word) > 24
		) SELECT word FROM piece WHERE length(word) <= 24 GROUP BY word HAVING NOT max(kept)
	);
	INSERT OR IGNORE INTO meeting_words SELECT NEW.tenant, word, NEW.meeting FROM (
		WITH RECURSIVE piece (word) AS (
			SELECT value FROM json_each('[' || replace(json_quote(NEW.becomes), ' ', '","') || ']')
			UNION ALL SELECT substr(word, 1, length(word) / 2 + 4) FROM piece WHERE length(word) > 24
			UNION ALL SELECT substr(word, length(word) / 2 - 2) FROM piece WHERE length(word) > 24
		) SELECT word FROM piece WHERE length(word) BETWEEN 1 AND 24
	);
	SELECT RAISE(IGNORE);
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
