BEGIN TRANSACTION;
CREATE TABLE admissions (
	chat TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (chat)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE allowances (
	channel TEXT NOT NULL, 
	pool TEXT NOT NULL, 
	month TEXT NOT NULL, 
	used INTEGER NOT NULL, 
	warned INTEGER NOT NULL, 
	PRIMARY KEY (channel, pool, month)
);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	run TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	entries TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,'66417868016fd821',1.79890206383073258402e+09,'[["run","running",""],["step a","executing",""]]');
INSERT INTO "audit" VALUES(2,'66417868016fd821',1.798902063836941719e+09,'[["action 66417868016fd821.0.0","succeeded","local-1"],["step a","succeeded",""],["run","completed",""]]');
INSERT INTO "audit" VALUES(3,'6641786803dd90bc',1.79890206384070611006e+09,'[["run","running",""],["step a","executing",""]]');
INSERT INTO "audit" VALUES(4,'6641786803dd90bc',1.79890206384413075448e+09,'[["action 6641786803dd90bc.0.0","running","local-1"]]');
INSERT INTO "audit" VALUES(5,'6641786803dd90bc',1.79890206384716033931e+09,'[["action 6641786803dd90bc.0.0","failed","对方没有回应。"],["step a","failed","对方没有回应。"],["takeover 6641786803dd90bc.h1","asked",""],["run","waiting",""]]');
INSERT INTO "audit" VALUES(6,'66417868170f6923',1.79890206391688513756e+09,'[["run","running",""],["approval 66417868170f6923.h1","asked","customer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）"],["run","waiting",""]]');
INSERT INTO "audit" VALUES(7,'664178681ec7ea3b',1798902063.95092,'[["run","running",""],["step a","executing",""]]');
INSERT INTO "audit" VALUES(8,'664178681ec7ea3b',1.79890206395631647106e+09,'[["action 664178681ec7ea3b.0.0","succeeded","local-1"],["step a","succeeded",""],["step b","executing",""]]');
CREATE TABLE cards (
	name TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	person TEXT, 
	hold TEXT, 
	code TEXT, 
	created_at DOUBLE NOT NULL, 
	is_open BOOLEAN NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "cards" VALUES('c9b507a05ff8c0687afd9c10b','web:@zhang',NULL,'6641786803dd90bc.h1','8179',1.79890206384716033931e+09,1,'{"text":"这件事没有办完：付款（name：错）\n「付款」不能确定是否已经生效：对方没有回应。","options":[{"label":"重试","says":null,"choice":"retry","run":"6641786803dd90bc","verdict":null},{"label":"改参数","says":null,"choice":null,"run":"6641786803dd90bc","verdict":null},{"label":"跳过","says":null,"choice":"skip","run":"6641786803dd90bc","verdict":null},{"label":"已完成","says":null,"choice":"done","run":"6641786803dd90bc","verdict":null},{"label":"放弃","says":null,"choice":"give_up","run":"6641786803dd90bc","verdict":null}],"context":""}');
INSERT INTO "cards" VALUES('c3c38d4d71428ca85cdbe8674','web:ops',NULL,'66417868170f6923.h1','6657',1.79890206391688513756e+09,1,'{"text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）","options":[{"label":"批准","says":null,"choice":"approve","run":"66417868170f6923","verdict":null},{"label":"拒绝","says":null,"choice":"reject","run":"66417868170f6923","verdict":null}],"context":""}');
INSERT INTO "cards" VALUES('ce9a533e761dd94edc1fea4e8','web:@li',NULL,'66417868170f6923.h1','6657',1.79890206391688513756e+09,1,'{"text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）","options":[{"label":"批准","says":null,"choice":"approve","run":"66417868170f6923","verdict":null},{"label":"拒绝","says":null,"choice":"reject","run":"66417868170f6923","verdict":null}],"context":""}');
INSERT INTO "cards" VALUES('caa5dbb8db2b5969a571edac4','web:@zhang',NULL,'66417868170f6923.h1','6657',1.79890206391688513756e+09,1,'{"text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）","options":[{"label":"批准","says":null,"choice":"approve","run":"66417868170f6923","verdict":null},{"label":"拒绝","says":null,"choice":"reject","run":"66417868170f6923","verdict":null}],"context":""}');
CREATE TABLE conversations (
	chat TEXT NOT NULL, 
	person TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (chat, person)
);
INSERT INTO "conversations" VALUES('web:ops','王芳','{"context":{"expires":"2027-01-02T23:31:03.860004","last_id":1,"state":"started","facts":[{"slot":["office.tag",""]},{"slot":["office.tag","customer"],"options":["老陈"],"words":"老陈"},{"slot":["office.tag","label"],"options":["重点"],"words":"重点"}],"steps":[{"id":"s1","skill":"office.tag","params":{"customer":"老陈","label":"重点"}}],"started":[{"id":"s1","skill":"office.tag","params":{"customer":"老陈","label":"重点"}}],"done":["office.tag"]},"results":{"s1":{"step":"s1","run":"66417868170f6923"}},"upload":null}');
CREATE TABLE inbox (
	id INTEGER NOT NULL, 
	chat TEXT NOT NULL, 
	message TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	received_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	is_done BOOLEAN NOT NULL, 
	reading TEXT, 
	run TEXT, 
	PRIMARY KEY (id), 
	CONSTRAINT inbox_once UNIQUE (chat, message)
);
INSERT INTO "inbox" VALUES(1,'web:ops','a179686a18ea','web:wang',1.79890206386000418665e+09,'{"chat":"web:ops","id":"a179686a18ea","sender":"web:wang","sender_name":"","text":"给老陈打上重点标签","chat_name":"","attachment":null,"quote":null,"heard":false,"near":null,"click":null,"problem":null,"raw":{}}',1,'{"text":"给老陈打上重点标签","decision":"run","control":null,"missing":[],"steps":[{"id":"s1","skill":"office.tag","params":{"customer":"老陈","label":"重点"},"inputs":{},"after":[],"expressions":{}}]}','66417868170f6923');
CREATE TABLE leader (
	epoch INTEGER NOT NULL
);
INSERT INTO "leader" VALUES(1);
CREATE TABLE learned_values (
	dataset TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (dataset)
);
CREATE TABLE listeners (
	node TEXT NOT NULL, 
	token TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (node)
);
CREATE TABLE nodes (
	name TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "nodes" VALUES('local-1','{"name":"local-1","token":"ce877994cd6ff15f0cbb48540553b630a0e86a9ffda1d202719471724bfd61a4","session":"53934d24447f702ed3ca22bfc54b749976fea36ab54080a29aaf118d362653a1","id":"afc52b169e67","host":"vm","slots":1,"employees":[],"skills":[{"name":"data.fetch","description":"取数据","effect":"none","risk":"low","says":[],"params":[{"name":"dataset","kind":"dataset","required":true,"many":false,"flows":false,"choices":[],"label":""},{"name":"period","kind":"period","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"where","kind":"where","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"exclude","kind":"where","required":false,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"dataset":{"format":"dataset","title":"Dataset","type":"string"},"period":{"anyOf":[{"format":"period","type":"string"},{"type":"null"}],"default":null,"title":"Period"},"where":{"anyOf":[{"additionalProperties":{"items":{"type":"string"},"type":"array"},"format":"where","type":"object"},{"type":"null"}],"default":null,"title":"Where"},"exclude":{"anyOf":[{"additionalProperties":{"items":{"type":"string"},"type":"array"},"format":"where","type":"object"},{"type":"null"}],"default":null,"title":"Exclude"}},"required":["dataset"],"title":"Params","type":"object"},"returns":["Table","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"data.read","description":"读表格","effect":"none","risk":"low","says":[],"params":[{"name":"file","kind":"object","required":true,"many":false,"flows":false,"choices":[],"label":"A reference to bytes that the coordinator keeps."},{"name":"period","kind":"period","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"where","kind":"where","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"exclude","kind":"where","required":false,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"$defs":{"File":{"description":"A reference to bytes that the coordinator keeps.","properties":{"sha256":{"pattern":"^[0-9a-f]{64}$","title":"Sha256","type":"string"},"name":{"maxLength":200,"pattern":"^[^/\\\\\\x00-\\x1f]+$","title":"Name","type":"string"},"size":{"title":"Size","type":"integer"}},"required":["sha256","name","size"],"title":"File","type":"object"}},"additionalProperties":false,"properties":{"file":{"$ref":"#/$defs/File"},"period":{"anyOf":[{"format":"period","type":"string"},{"type":"null"}],"default":null,"title":"Period"},"where":{"anyOf":[{"additionalProperties":{"items":{"type":"string"},"type":"array"},"format":"where","type":"object"},{"type":"null"}],"default":null,"title":"Where"},"exclude":{"anyOf":[{"additionalProperties":{"items":{"type":"string"},"type":"array"},"format":"where","type":"object"},{"type":"null"}],"default":null,"title":"Exclude"}},"required":["file"],"title":"Params","type":"object"},"returns":["Table","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"data.clean","description":"清洗去重","effect":"none","risk":"low","says":[],"params":[{"name":"table","kind":"Table","required":true,"many":false,"flows":true,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{},"title":"Params","type":"object"},"returns":["Table","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"data.summarize","description":"汇总","effect":"none","risk":"low","says":[],"params":[{"name":"table","kind":"Table","required":true,"many":false,"flows":true,"choices":[],"label":""},{"name":"by","kind":"dimension","required":false,"many":true,"flows":false,"choices":[],"label":""},{"name":"measure","kind":"measure","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"top","kind":"integer","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"order","kind":"choice","required":false,"many":false,"flows":false,"choices":["desc","asc"],"label":""},{"name":"compare","kind":"choice","required":false,"many":false,"flows":false,"choices":["previous","year"],"label":""},{"name":"per","kind":"choice","required":false,"many":false,"flows":false,"choices":["day","week","month","quarter","year"],"label":""},{"name":"how","kind":"choice","required":false,"many":false,"flows":false,"choices":["sum","average","count"],"label":""},{"name":"where","kind":"where","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"exclude","kind":"where","required":false,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"by":{"anyOf":[{"items":{"format":"dimension","type":"string"},"type":"array"},{"type":"null"}],"default":null,"title":"By"},"measure":{"anyOf":[{"format":"measure","type":"string"},{"type":"null"}],"default":null,"title":"Measure"},"top":{"anyOf":[{"minimum":1,"type":"integer"},{"type":"null"}],"default":null,"title":"Top"},"order":{"default":"desc","enum":["desc","asc"],"title":"Order","type":"string"},"compare":{"anyOf":[{"enum":["previous","year"],"type":"string"},{"type":"null"}],"default":null,"title":"Compare"},"per":{"anyOf":[{"enum":["day","week","month","quarter","year"],"type":"string"},{"type":"null"}],"default":null,"title":"Per"},"how":{"default":"sum","enum":["sum","average","count"],"title":"How","type":"string"},"where":{"anyOf":[{"additionalProperties":{"items":{"type":"string"},"type":"array"},"format":"where","type":"object"},{"type":"null"}],"default":null,"title":"Where"},"exclude":{"anyOf":[{"additionalProperties":{"items":{"type":"string"},"type":"array"},"format":"where","type":"object"},{"type":"null"}],"default":null,"title":"Exclude"}},"title":"Params","type":"object"},"returns":["Summary","Table","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"data.trend","description":"找连续的涨跌","effect":"none","risk":"low","says":[],"params":[{"name":"table","kind":"Table","required":true,"many":false,"flows":true,"choices":[],"label":""},{"name":"by","kind":"dimension","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"measure","kind":"measure","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"percent","kind":"number","required":false,"many":false,"flows":false,"choices":[],"label":"幅度（%）"},{"name":"days","kind":"integer","required":false,"many":false,"flows":false,"choices":[],"label":"连续天数"},{"name":"direction","kind":"choice","required":false,"many":false,"flows":false,"choices":["down","up"],"label":""},{"name":"against","kind":"choice","required":false,"many":false,"flows":false,"choices":["day","week"],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"by":{"anyOf":[{"format":"dimension","type":"string"},{"type":"null"}],"default":null,"title":"By"},"measure":{"anyOf":[{"format":"measure","type":"string"},{"type":"null"}],"default":null,"title":"Measure"},"percent":{"default":20,"description":"幅度（%）","minimum":0,"title":"Percent","type":"number"},"days":{"default":3,"description":"连续天数","minimum":1,"title":"Days","type":"integer"},"direction":{"default":"down","enum":["down","up"],"title":"Direction","type":"string"},"against":{"default":"day","enum":["day","week"],"title":"Against","type":"string"}},"title":"Params","type":"object"},"returns":["Summary","Table","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"data.reconcile","description":"对账","effect":"none","risk":"low","says":[],"params":[{"name":"left","kind":"Table","required":true,"many":false,"flows":true,"choices":[],"label":""},{"name":"right","kind":"Table","required":true,"many":false,"flows":true,"choices":[],"label":""},{"name":"key","kind":"string","required":false,"many":false,"flows":false,"choices":[],"label":"按哪一列"},{"name":"measure","kind":"measure","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"right_key","kind":"string","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"right_measure","kind":"string","required":false,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"key":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"description":"按哪一列","title":"Key"},"measure":{"anyOf":[{"format":"measure","type":"string"},{"type":"null"}],"default":null,"title":"Measure"},"right_key":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Right Key"},"right_measure":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Right Measure"}},"title":"Params","type":"object"},"returns":["Summary","Table","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"report.build","description":"做报表","effect":"none","risk":"low","says":[],"params":[{"name":"table","kind":"Table","required":true,"many":false,"flows":true,"choices":[],"label":""},{"name":"corrected","kind":"boolean","required":false,"many":false,"flows":false,"choices":[],"label":"更正版"}],"json_schema":{"additionalProperties":false,"properties":{"corrected":{"default":false,"description":"更正版","title":"Corrected","type":"boolean"}},"title":"Params","type":"object"},"returns":["Report","Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"mail.send","description":"发邮件","effect":"once","risk":"low","says":[],"params":[{"name":"to","kind":"contact","required":true,"many":true,"flows":false,"choices":[],"label":""},{"name":"cc","kind":"contact","required":false,"many":true,"flows":false,"choices":[],"label":""},{"name":"subject","kind":"string","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"text","kind":"string","required":false,"many":false,"flows":false,"choices":[],"label":""},{"name":"content","kind":"Result","required":false,"many":true,"flows":true,"choices":[],"label":""},{"name":"corrected","kind":"boolean","required":false,"many":false,"flows":false,"choices":[],"label":"更正版"}],"json_schema":{"additionalProperties":false,"properties":{"to":{"items":{"format":"contact","type":"string"},"minItems":1,"title":"To","type":"array"},"cc":{"anyOf":[{"items":{"format":"contact","type":"string"},"type":"array"},{"type":"null"}],"default":null,"title":"Cc"},"subject":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Subject"},"text":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"Text"},"corrected":{"default":false,"description":"更正版","title":"Corrected","type":"boolean"}},"required":["to"],"title":"Params","type":"object"},"returns":["Receipt","Result"],"needs":["mail"],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"speech.transcribe_remotely","description":"用转写接口把语音转成文字","effect":"none","risk":"low","says":[],"params":[{"name":"file","kind":"object","required":true,"many":false,"flows":false,"choices":[],"label":"A reference to bytes that the coordinator keeps."},{"name":"hotwords","kind":"string","required":true,"many":true,"flows":false,"choices":[],"label":""}],"json_schema":{"$defs":{"File":{"description":"A reference to bytes that the coordinator keeps.","properties":{"sha256":{"pattern":"^[0-9a-f]{64}$","title":"Sha256","type":"string"},"name":{"maxLength":200,"pattern":"^[^/\\\\\\x00-\\x1f]+$","title":"Name","type":"string"},"size":{"title":"Size","type":"integer"}},"required":["sha256","name","size"],"title":"File","type":"object"}},"additionalProperties":false,"properties":{"file":{"$ref":"#/$defs/File"},"hotwords":{"items":{"type":"string"},"title":"Hotwords","type":"array"}},"required":["file","hotwords"],"title":"Params","type":"object"},"returns":["Result"],"needs":["speech"],"timeout":300.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"office.count","description":"数数","effect":"none","risk":"low","says":[],"params":[{"name":"n","kind":"integer","required":true,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"n":{"title":"N","type":"integer"}},"required":["n"],"title":"Params","type":"object"},"returns":["Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"office.write","description":"写便条","effect":"none","risk":"low","says":[],"params":[{"name":"text","kind":"string","required":true,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"text":{"title":"Text","type":"string"}},"required":["text"],"title":"Params","type":"object"},"returns":["Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"office.pay","description":"付款","effect":"once","risk":"low","says":[],"params":[{"name":"name","kind":"string","required":true,"many":false,"flows":false,"choices":[],"label":""},{"name":"gate","kind":"string","required":false,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"name":{"title":"Name","type":"string"},"gate":{"default":"","title":"Gate","type":"string"}},"required":["name"],"title":"Params","type":"object"},"returns":["Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true},{"name":"office.tag","description":"给客户打标签","effect":"once","risk":"high","says":["给{customer}打上{label}标签"],"params":[{"name":"customer","kind":"string","required":true,"many":false,"flows":false,"choices":[],"label":""},{"name":"label","kind":"string","required":true,"many":false,"flows":false,"choices":[],"label":""}],"json_schema":{"additionalProperties":false,"properties":{"customer":{"title":"Customer","type":"string"},"label":{"title":"Label","type":"string"}},"required":["customer","label"],"title":"Params","type":"object"},"returns":["Result"],"needs":[],"timeout":600.0,"exclusive":false,"limit":null,"can_verify":false,"can_undo":false,"built":true}]}');
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	chat TEXT NOT NULL, 
	body TEXT NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	due_at DOUBLE NOT NULL, 
	unanswered INTEGER NOT NULL, 
	error TEXT, 
	run TEXT, 
	tag TEXT, 
	fallback TEXT, 
	account TEXT, 
	receipt TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "outbox" VALUES(1,'web:@zhang','{"chat":"web:@zhang","text":"这件事没有办完：付款（name：错）\n「付款」不能确定是否已经生效：对方没有回应。\n\n请先核实：已经生效就选“已完成”；确实没有生效再选“重试”，否则会做两遍。\n也可以回复按钮上的字加编号，比如“放弃 8179”。","files":[{"sha256":"71b7bfa83149aa07dc9a143e67bd33127442fc927d1a15408357443e3f1e6ac6","name":"执行记录-8179.txt","size":125}],"mentions":[],"buttons":[{"label":"重试","value":"c9b507a05ff8c0687afd9c10b.0"},{"label":"改参数","value":"c9b507a05ff8c0687afd9c10b.1"},{"label":"跳过","value":"c9b507a05ff8c0687afd9c10b.2"},{"label":"已完成","value":"c9b507a05ff8c0687afd9c10b.3"},{"label":"放弃","value":"c9b507a05ff8c0687afd9c10b.4"}],"card":"c9b507a05ff8c0687afd9c10b","closes":null}','delivered',1.79890206384716033931e+09,1.79890206384716033931e+09,0,NULL,'6641786803dd90bc',NULL,NULL,'web:zhang','out-1');
INSERT INTO "outbox" VALUES(2,'web:ops','{"chat":"web:ops","text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）\n\n请李总或张总在 01-03 23:01 前处理。也可以回复“批准 6657”或“拒绝 6657”。","files":[],"mentions":["web:li","web:li2","web:zhang"],"buttons":[{"label":"批准","value":"c3c38d4d71428ca85cdbe8674.0"},{"label":"拒绝","value":"c3c38d4d71428ca85cdbe8674.1"}],"card":"c3c38d4d71428ca85cdbe8674","closes":null}','delivered',1.79890206391688513756e+09,1.79890206391688513756e+09,0,NULL,'66417868170f6923',NULL,'web:@wang','web:li','out-2');
INSERT INTO "outbox" VALUES(3,'web:@li','{"chat":"web:@li","text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）\n\n请李总或张总在 01-03 23:01 前处理。也可以回复“批准 6657”或“拒绝 6657”。","files":[],"mentions":[],"buttons":[{"label":"批准","value":"ce9a533e761dd94edc1fea4e8.0"},{"label":"拒绝","value":"ce9a533e761dd94edc1fea4e8.1"}],"card":"ce9a533e761dd94edc1fea4e8","closes":null}','delivered',1.79890206391688513756e+09,1.79890206391688513756e+09,0,NULL,'66417868170f6923',NULL,'web:@wang','web:li','out-3');
INSERT INTO "outbox" VALUES(4,'web:@zhang','{"chat":"web:@zhang","text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）\n\n请李总或张总在 01-03 23:01 前处理。也可以回复“批准 6657”或“拒绝 6657”。","files":[],"mentions":[],"buttons":[{"label":"批准","value":"caa5dbb8db2b5969a571edac4.0"},{"label":"拒绝","value":"caa5dbb8db2b5969a571edac4.1"}],"card":"caa5dbb8db2b5969a571edac4","closes":null}','delivered',1.79890206391688513756e+09,1.79890206391688513756e+09,0,NULL,'66417868170f6923',NULL,'web:@wang','web:zhang','out-4');
CREATE TABLE preferences (
	person TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (person)
);
CREATE TABLE reports (
	id INTEGER NOT NULL, 
	run TEXT NOT NULL, 
	chat TEXT, 
	person TEXT, 
	built_at DOUBLE NOT NULL, 
	sha256 TEXT NOT NULL, 
	name TEXT NOT NULL, 
	limits JSON NOT NULL, 
	place TEXT NOT NULL, 
	moves JSON NOT NULL, 
	is_placed BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE requests (
	run TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "requests" VALUES('66417868170f6923','{"description":"给客户打标签（customer：老陈，label：重点）","heard":"","note":"","choices":[],"context":"0417041159f08b97","person":"王芳","asker":"","chain":[],"results":{"s1":{"step":"s1","run":"66417868170f6923"}},"upload":null}');
CREATE TABLE run_keys (
	"key" TEXT NOT NULL, 
	run TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	person TEXT, 
	chat TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('66417868016fd821','completed',NULL,NULL,'{"id":"66417868016fd821","origin":{},"created_at":1798902063.8307326,"state":"completed","ended_at":1798902063.8369417}');
INSERT INTO "runs" VALUES('6641786803dd90bc','waiting',NULL,NULL,'{"id":"6641786803dd90bc","origin":{},"created_at":1798902063.840706,"state":"waiting","hold":{"id":"6641786803dd90bc.h1","kind":"takeover","steps":["a"]},"holds":1}');
INSERT INTO "runs" VALUES('66417868170f6923','waiting','王芳','web:ops','{"id":"66417868170f6923","origin":{"person":"王芳","account":"web:wang","chat":"web:ops","text":"给老陈打上重点标签"},"created_at":1798902063.9168851,"state":"waiting","holds":1}');
INSERT INTO "runs" VALUES('664178681ec7ea3b','running',NULL,NULL,'{"id":"664178681ec7ea3b","origin":{},"created_at":1798902063.95092,"state":"running"}');
CREATE TABLE steps (
	run TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	skill TEXT NOT NULL, 
	state TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run, position)
);
INSERT INTO "steps" VALUES('66417868016fd821',0,'office.count','succeeded','{"plan":{"id":"a","skill":"office.count","params":{"n":7}},"position":0,"key":"66417868016fd821-0","state":"succeeded","terms":{"params":{"n":7},"version":"005e7f6b10c7","effect":"none"},"actions":[{"id":"66417868016fd821.0.0","kind":"run","queued_at":1798902063.8307326,"state":"succeeded","node":"local-1","holder":"afc52b169e67","ended_at":1798902063.8369417,"seconds":0.000388}],"output":7}');
INSERT INTO "steps" VALUES('6641786803dd90bc',0,'office.pay','failed','{"plan":{"id":"a","skill":"office.pay","params":{"name":"错"}},"position":0,"key":"6641786803dd90bc-0","state":"failed","terms":{"params":{"name":"错"},"version":"d8bf0997a0d2","effect":"once"},"actions":[{"id":"6641786803dd90bc.0.0","kind":"run","queued_at":1798902063.840706,"state":"failed","node":"local-1","holder":"afc52b169e67","ended_at":1798902063.8471603,"seconds":0.000358,"diagnosis":{"code":"failed","message":"对方没有回应。"}}],"diagnosis":{"code":"failed","message":"对方没有回应。"},"doubt":true}');
INSERT INTO "steps" VALUES('66417868170f6923',0,'office.tag','pending','{"plan":{"id":"s1","skill":"office.tag","params":{"customer":"老陈","label":"重点"}},"position":0,"key":"66417868170f6923-0","terms":{"params":{"customer":"老陈","label":"重点"},"version":"9493c72e0a00","effect":"once"},"hold":{"id":"66417868170f6923.h1","kind":"approval","steps":["s1"],"lines":["customer：老陈","label：重点","批准只对当前版本有效（office.tag 9493c72e0a00）"],"digest":"291f6388b1d82301d20e91d1","approvers":["李总","张总"],"remind_at":1798909263.9168851,"expires_at":1798988463.9168851}}');
INSERT INTO "steps" VALUES('664178681ec7ea3b',0,'office.count','succeeded','{"plan":{"id":"a","skill":"office.count","params":{"n":1}},"position":0,"key":"664178681ec7ea3b-0","state":"succeeded","terms":{"params":{"n":1},"version":"005e7f6b10c7","effect":"none"},"actions":[{"id":"664178681ec7ea3b.0.0","kind":"run","queued_at":1798902063.95092,"state":"succeeded","node":"local-1","holder":"afc52b169e67","ended_at":1798902063.9563165,"seconds":0.000069}],"output":1}');
INSERT INTO "steps" VALUES('664178681ec7ea3b',1,'office.pay','executing','{"plan":{"id":"b","skill":"office.pay","params":{"name":"尾款"},"after":["a"],"node":"later"},"position":1,"key":"664178681ec7ea3b-1","state":"executing","terms":{"params":{"name":"尾款"},"version":"d8bf0997a0d2","effect":"once","node":"later"},"actions":[{"id":"664178681ec7ea3b.1.0","kind":"run","queued_at":1798902063.9563165}]}');
CREATE TABLE web_messages (
	id INTEGER NOT NULL, 
	chat TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	card TEXT, 
	at DOUBLE NOT NULL, 
	sender TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT web_messages_once UNIQUE (chat, "key")
);
INSERT INTO "web_messages" VALUES(1,'web:@zhang','out-1','c9b507a05ff8c0687afd9c10b',1.79890206385540246964e+09,NULL,'{"chat":"web:@zhang","text":"这件事没有办完：付款（name：错）\n「付款」不能确定是否已经生效：对方没有回应。\n\n请先核实：已经生效就选“已完成”；确实没有生效再选“重试”，否则会做两遍。\n也可以回复按钮上的字加编号，比如“放弃 8179”。","files":[{"sha256":"71b7bfa83149aa07dc9a143e67bd33127442fc927d1a15408357443e3f1e6ac6","name":"执行记录-8179.txt","size":125}],"mentions":[],"buttons":[{"label":"重试","value":"c9b507a05ff8c0687afd9c10b.0"},{"label":"改参数","value":"c9b507a05ff8c0687afd9c10b.1"},{"label":"跳过","value":"c9b507a05ff8c0687afd9c10b.2"},{"label":"已完成","value":"c9b507a05ff8c0687afd9c10b.3"},{"label":"放弃","value":"c9b507a05ff8c0687afd9c10b.4"}],"card":"c9b507a05ff8c0687afd9c10b","closes":null}');
INSERT INTO "web_messages" VALUES(2,'web:ops','in-a179686a18ea',NULL,1.79890206386000418665e+09,'web:wang','{"chat":"web:ops","text":"给老陈打上重点标签","files":[],"mentions":[],"buttons":[],"card":null,"closes":null}');
INSERT INTO "web_messages" VALUES(3,'web:@li','out-3','ce9a533e761dd94edc1fea4e8',1.7989020639249110222e+09,NULL,'{"chat":"web:@li","text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）\n\n请李总或张总在 01-03 23:01 前处理。也可以回复“批准 6657”或“拒绝 6657”。","files":[],"mentions":[],"buttons":[{"label":"批准","value":"ce9a533e761dd94edc1fea4e8.0"},{"label":"拒绝","value":"ce9a533e761dd94edc1fea4e8.1"}],"card":"ce9a533e761dd94edc1fea4e8","closes":null}');
INSERT INTO "web_messages" VALUES(4,'web:ops','out-2','c3c38d4d71428ca85cdbe8674',1.7989020639249110222e+09,NULL,'{"chat":"web:ops","text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）\n\n请李总或张总在 01-03 23:01 前处理。也可以回复“批准 6657”或“拒绝 6657”。","files":[],"mentions":["web:li","web:li2","web:zhang"],"buttons":[{"label":"批准","value":"c3c38d4d71428ca85cdbe8674.0"},{"label":"拒绝","value":"c3c38d4d71428ca85cdbe8674.1"}],"card":"c3c38d4d71428ca85cdbe8674","closes":null}');
INSERT INTO "web_messages" VALUES(5,'web:@zhang','out-4','caa5dbb8db2b5969a571edac4',1.7989020639249110222e+09,NULL,'{"chat":"web:@zhang","text":"王芳申请：给客户打标签\ncustomer：老陈\nlabel：重点\n批准只对当前版本有效（office.tag 9493c72e0a00）\n\n请李总或张总在 01-03 23:01 前处理。也可以回复“批准 6657”或“拒绝 6657”。","files":[],"mentions":[],"buttons":[{"label":"批准","value":"caa5dbb8db2b5969a571edac4.0"},{"label":"拒绝","value":"caa5dbb8db2b5969a571edac4.1"}],"card":"caa5dbb8db2b5969a571edac4","closes":null}');
CREATE INDEX ix_audit_run ON audit (run);
CREATE INDEX cards_by_person ON cards (is_open, chat, person);
CREATE INDEX ix_cards_code ON cards (code);
CREATE INDEX ix_cards_hold ON cards (hold);
CREATE INDEX inbox_by_sender ON inbox (chat, sender);
CREATE INDEX ix_inbox_is_done ON inbox (is_done);
CREATE INDEX ix_inbox_run ON inbox (run);
CREATE INDEX ix_listeners_token ON listeners (token);
CREATE INDEX ix_outbox_receipt ON outbox (receipt);
CREATE INDEX ix_outbox_run ON outbox (run);
CREATE INDEX outbox_by_state ON outbox (state, chat, id);
CREATE INDEX ix_reports_built_at ON reports (built_at);
CREATE INDEX ix_reports_is_placed ON reports (is_placed);
CREATE INDEX ix_reports_sha256 ON reports (sha256);
CREATE INDEX runs_by_chat ON runs (chat, id) WHERE chat IS NOT NULL;
CREATE INDEX runs_by_state ON runs (state, id);
CREATE INDEX ix_web_messages_card ON web_messages (card);
CREATE INDEX web_messages_by_chat ON web_messages (chat, id);
COMMIT;
