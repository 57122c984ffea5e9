package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.jdbc.ids.GeneratedIds;
import java.util.UUID;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.generator.Generator;
import org.hibernate.id.IncrementGenerator;
import org.hibernate.id.NativeGenerator;
import org.hibernate.id.PersistentIdentifierGenerator;
import org.hibernate.id.enhanced.SequenceStyleGenerator;
import org.hibernate.id.enhanced.TableGenerator;
import org.hibernate.id.enhanced.TableStructure;
import org.hibernate.id.uuid.UuidGenerator;
import org.hibernate.metamodel.mapping.SelectableMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/** Says where the database keeps the counter behind one of Hibernate's id generators. */
final class IdSources {

    private IdSources() {}

    static @Nullable Generator generatorOf(EntityPersister persister) {
        return persister.getGenerator() instanceof NativeGenerator chooser
                ? HibernateFields.chosenGenerator().require(chooser)
                : persister.getGenerator();
    }

    /** Whether each database makes the ids for itself. */
    static boolean isLocal(@Nullable Generator generator) {
        return generator != null
                && (generator.generatedOnExecution()
                        || generator instanceof PersistentIdentifierGenerator
                        || generator instanceof IncrementGenerator);
    }

    /** Whether every id is a new UUID, and none is the application's. */
    static boolean makesUuids(@Nullable Generator generator, Class<?> type) {
        return generator != null
                && !generator.allowAssignedIdentifiers()
                && (generator instanceof UuidGenerator || (type == UUID.class && generator.generatedOnExecution()));
    }

    static GeneratedIds of(String entity, EntityPersister persister, SessionFactoryImplementor factory) {
        SelectableMapping id = persister.getIdentifierMapping().getSelectable(0);
        String table = id.getContainingTableExpression();
        String column = id.getSelectionExpression();
        Generator generator = generatorOf(persister);
        GeneratedIds.Source source = new GeneratedIds.Identity();
        if (generator instanceof SequenceStyleGenerator sequence) {
            source = of(sequence, factory);
        } else if (generator instanceof TableGenerator rows) {
            source = new GeneratedIds.Counted(
                    rows.getTableName() + " " + rows.getSegmentValue(),
                    "select max(" + rows.getValueColumnName() + ") from " + rows.getTableName() + " where "
                            + rows.getSegmentColumnName() + " = '"
                            + rows.getSegmentValue().replace("'", "''") + "'",
                    rows.getInitialValue());
        } else if (generator instanceof IncrementGenerator) {
            source = new GeneratedIds.Counted(table, "select max(" + column + ") from " + table, 1);
        }
        return new GeneratedIds(entity, table, column, source);
    }

    /** On a database without sequences, Hibernate keeps the number in a table of one row. */
    private static GeneratedIds.Source of(SequenceStyleGenerator sequence, SessionFactoryImplementor factory) {
        String name = factory.getSqlStringGenerationContext()
                .format(sequence.getDatabaseStructure().getPhysicalName());
        return sequence.getDatabaseStructure() instanceof TableStructure table
                ? new GeneratedIds.Counted(
                        name,
                        "select max("
                                + table.getLogicalValueColumnNameIdentifier()
                                        .render(factory.getJdbcServices().getDialect())
                                + ") - 1 from " + name,
                        table.getInitialValue())
                : new GeneratedIds.Sequence(name, sequence.getOptimizer().getIncrementSize() > 1);
    }
}
