package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.key.PrivateField;
import java.util.List;
import java.util.stream.Stream;
import org.hibernate.engine.jdbc.env.spi.JdbcEnvironment;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.Generator;
import org.hibernate.id.NativeGenerator;
import org.hibernate.id.enhanced.Optimizer;
import org.hibernate.id.enhanced.SequenceStyleGenerator;
import org.hibernate.id.enhanced.TableGenerator;
import org.hibernate.persister.collection.AbstractCollectionPersister;
import org.hibernate.sql.ast.SqlAstTranslatorFactory;

/** The private fields of Hibernate that Ringroute depends on. Check them when upgrading Hibernate. */
public final class HibernateFields {

    private HibernateFields() {}

    /** Makes the objects that write each statement's SQL. */
    public static PrivateField<SqlAstTranslatorFactory> translatorFactory(JdbcEnvironment environment) {
        return PrivateField.of(environment.getClass(), "sqlAstTranslatorFactory", SqlAstTranslatorFactory.class);
    }

    public static PrivateField<PersistenceContext> persistenceContext(SharedSessionContractImplementor session) {
        return PrivateField.of(session.getClass(), "persistenceContext", PersistenceContext.class);
    }

    /** A collection's statements that Hibernate writes once, as text, so that no filter reaches them. */
    public static List<PrivateField<String>> unfilteredCollectionSql() {
        return Stream.of("sqlSelectSizeString", "sqlDetectRowByIndexString", "sqlDetectRowByElementString")
                .map(name -> PrivateField.of(AbstractCollectionPersister.class, name, String.class))
                .toList();
    }

    /** What turns a sequence's or a table's values into ids. */
    static PrivateField<Optimizer> optimizer(Generator generator) {
        return PrivateField.of(
                generator instanceof TableGenerator ? TableGenerator.class : SequenceStyleGenerator.class,
                "optimizer",
                Optimizer.class);
    }

    /** The generator that a native generator has chosen for the database. */
    static PrivateField<Generator> chosenGenerator() {
        return PrivateField.of(NativeGenerator.class, "dialectNativeGenerator", Generator.class);
    }
}
