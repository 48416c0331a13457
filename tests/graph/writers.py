"""One small story, in the shape that each known writer would leave it.

Ines keeps the Mill, which is part of the Estate. Whatever says `UNREAD` must reach no prompt.
"""

TEXT = "'Ines keeps the Mill. The Mill is part of the Estate.'"
_LINKS = "(a)-[:KEEPS]->(b)-[:PART_OF]->(c)"
_CHAT = "(:Session {id: 'UNREAD'})-[:LAST_MESSAGE]->(:Message {content: 'UNREAD'})"

WRITERS = {
    "neo4j-graphrag": f"""
        CREATE (a:__Entity__:__KGBuilder__:Person {{name: 'Ines'}}),
          (b:__Entity__:__KGBuilder__:Place {{name: 'Mill'}}),
          (c:__Entity__:__KGBuilder__:Place {{name: 'Estate'}}), {_LINKS}, {_CHAT},
          (k:Chunk:__KGBuilder__ {{index: 0, text: {TEXT}, embedding: [0.5, 0.25]}}),
          (k)-[:FROM_DOCUMENT]->(:Document:__KGBuilder__ {{path: 'mill.md', note: 'UNREAD'}})
        FOREACH (n IN [a, b, c] | CREATE (n)-[:FROM_CHUNK]->(k))""",
    "langchain": f"""
        CREATE (a:__Entity__:Person {{id: 'Ines'}}), (b:__Entity__:Place {{id: 'Mill'}}),
          (c:__Entity__ {{id: 'Estate'}}), {_LINKS}, {_CHAT},
          (k:Document {{id: 'k1', text: {TEXT}, source: 'mill.md', author: 'UNREAD'}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:MENTIONS]->(n))""",
    "llamaindex": f"""
        CREATE (a:__Entity__:__Node__:entity {{id: 'Ines', name: 'Ines', owner: 'UNREAD'}}),
          (b:__Entity__:__Node__:entity {{id: 'Mill', name: 'Mill', embedding: [0.5, 0.25]}}),
          (c:__Entity__:__Node__:entity {{id: 'Estate', name: 'Estate'}}),
          (a)-[:Keeps {{triplet_source_id: 'k1'}}]->(b)-[:`Is part of`]->(c),
          (k:Chunk:__Node__ {{id: 'k1', text: {TEXT}, file_name: 'mill.md'}}),
          (k)-[:SOURCE {{triplet_source_id: 'k1'}}]->(:Chunk:__Node__ {{id: 'UNREAD'}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:MENTIONS]->(n))""",
    "graph-builder": f"""
        CREATE (a:__Entity__:Person {{id: 'Ines', communities: [1]}}),
          (b:__Entity__:Place {{id: 'Mill'}}), (c:__Entity__:Place {{id: 'Estate'}}), {_LINKS},
          (a)-[:IN_COMMUNITY]->(:__Community__ {{id: '0-1', summary: 'UNREAD'}}),
          (k:Chunk {{id: 'k1', text: {TEXT}}}),
          (k)-[:PART_OF]->(:Document {{fileName: 'mill.md', access_token: 'UNREAD'}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:HAS_ENTITY]->(n))""",
    "ms-graphrag-neo4j": f"""
        CREATE (a:__Entity__:Person {{name: 'Ines', description: ['UNREAD'],
            summary: 'A miller.'}}),
          (b:__Entity__:Place {{name: 'Mill', description: ['Old.', 'Grinds rye.']}}),
          (c:__Entity__ {{name: 'Estate'}}),
          (a)-[:RELATIONSHIP {{description: 'UNREAD', strength: 4}}]->(b),
          (a)-[:RELATIONSHIP {{description: 'UNREAD too', strength: 2}}]->(b),
          (b)-[:SUMMARIZED_RELATIONSHIP {{summary: 'She keeps it.'}}]->(a),
          (b)-[:RELATIONSHIP {{description: 'A part of it.', strength: 'high'}}]->(c),
          (a)-[:IN_COMMUNITY]->(:__Community__ {{id: '0-1', summary: 'UNREAD'}}),
          (k:__Chunk__ {{id: 'k1', text: {TEXT}}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:MENTIONS]->(n))""",
    "microsoft-import": f"""
        CREATE (a:__Entity__:Person {{id: 'e1', name: 'Ines', human_readable_id: 0}}),
          (b:__Entity__ {{id: 'e2', name: 'Mill', description_embedding: [0.5, 0.25]}}),
          (c:__Entity__ {{id: 'e3', name: 'Estate'}}),
          (a)-[:RELATED {{description: 'She keeps it.', text_unit_ids: ['k1']}}]->(b),
          (b)-[:RELATED {{description: 'A part of it.', weight: 2.0}}]->(c),
          (a)-[:IN_COMMUNITY]->(:__Community__ {{community: 0, summary: 'UNREAD'}})
            -[:HAS_FINDING]->(:Finding {{summary: 'UNREAD'}}),
          (k:__Chunk__ {{id: 'k1', text: {TEXT}}})-[:PART_OF]->(:__Document__ {{title: 'mill.md'}}),
          (k)-[:HAS_COVARIATE]->(:__Covariate__ {{id: 'c1', type: 'DEBT', subject_id: 'Ines',
            description: 'Owes rent.', status: 'TRUE', text_unit_id: 'k1', source_text: 'UNREAD'}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:HAS_ENTITY]->(n))""",
    "lightrag": """
        CREATE (a:base {entity_id: 'Ines', entity_type: 'person', description: 'Tall.<SEP>Kind.'}),
          (b:base {entity_id: 'Mill', entity_type: 'place'}),
          (c:base {entity_id: 'Estate', entity_type: 'place'}),
          (b)-[r:DIRECTED {keywords: 'keeps', description: 'She keeps it.', weight: 1.0}]->(a),
          (b)-[s:DIRECTED {keywords: 'part', description: 'A part of it.', weight: 2.0}]->(c)
        FOREACH (n IN [a, b, c] | SET n.source_id = 'k1<SEP>k2', n.file_path = 'mill.md')
        FOREACH (n IN [r, s] | SET n.source_id = 'k1', n.file_path = 'mill.md')""",
    "graphiti": f"""
        CREATE (a:Entity {{uuid: 'u1', name: 'Ines', summary: 'Ines owns the Estate. UNREAD'}}),
          (b:Entity {{uuid: 'u2', name: 'Mill', summary: 'Grinds rye.', name_embedding: [0.5]}}),
          (c:Entity {{uuid: 'u3', name: 'Estate', summary: 'Owned by Ines. UNREAD'}}),
          (a)-[:RELATES_TO {{name: 'KEEPS', fact: 'She keeps it.', episodes: ['k1']}}]->(b),
          (b)-[:RELATES_TO {{name: 'PART_OF', fact: 'A part of it, for now.',
            invalid_at: datetime() + duration('P1Y')}}]->(c),
          (a)-[:RELATES_TO {{name: 'OWNS', fact: 'UNREAD', invalid_at: datetime('2020-01-01'),
            expired_at: datetime('2021-01-01')}}]->(c),
          (m:Community {{uuid: 'u4', summary: 'UNREAD'}})-[:HAS_MEMBER]->(a),
          (k:Episodic {{uuid: 'k1', content: 'Ines owns the Estate UNREAD. ' + {TEXT},
            source_description: 'mill.md'}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:MENTIONS]->(n))
        FOREACH (n IN [a, b, c, k, m] | SET n.group_id = '')""",
    "default": f"""
        CREATE (a:__Entity__ {{id: 'e1', name: 'Ines', salary: 'UNREAD'}}),
          (b:__Entity__ {{id: 'e2', name: 'Mill'}}), (c:__Entity__ {{id: 'e3', name: 'Estate'}}),
          {_LINKS}, (k:Chunk {{id: 'k1', text: {TEXT}, document: 'mill.md'}})
        FOREACH (n IN [a, b, c] | CREATE (k)-[:MENTIONS]->(n))""",
}

MEM0 = """
UNWIND [['ana', 'uses', 'inhaler'], ['ana', 'lives_in', 'skarn'], ['ana', 'knows', 'olaf'],
        ['ben', 'lives_in', 'skarn'], ['ben', 'works_at', 'bakery']] AS fact
MERGE (a:__Entity__:__User__ {name: fact[0], user_id: fact[0]})
CREATE (a)-[:$(fact[1]) {mentions: 1}]->
  (:__Entity__:thing {name: fact[2], user_id: fact[0], mentions: 1, embedding: [0.5, 0.25]})"""
