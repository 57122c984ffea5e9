package io.ringroute.readings;

import com.querydsl.core.types.dsl.EntityPathBase;
import com.querydsl.core.types.dsl.StringPath;

/** What Querydsl's annotation processor would generate. */
@SuppressWarnings("serial")
public final class QReading extends EntityPathBase<Reading> {

    public static final QReading reading = new QReading("reading");

    final StringPath label = createString("label");

    QReading(String alias) {
        super(Reading.class, alias);
    }
}
