package io.ringroute.internal.mybatis;

import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.Iterator;
import org.apache.ibatis.cursor.Cursor;
import org.jspecify.annotations.Nullable;

/** Maps each row in the scope that opened the cursor, because mapping a row runs its nested selects. */
record ScopedCursor<T>(
        Cursor<T> cursor, Scopes scopes, @Nullable Scope scope) implements Cursor<T> {

    @Override
    public Iterator<T> iterator() {
        Iterator<T> rows = cursor.iterator();
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return scopes.within(scope, rows::hasNext);
            }

            @Override
            public T next() {
                return scopes.within(scope, rows::next);
            }
        };
    }

    @Override
    public boolean isOpen() {
        return cursor.isOpen();
    }

    @Override
    public boolean isConsumed() {
        return cursor.isConsumed();
    }

    @Override
    public int getCurrentIndex() {
        return cursor.getCurrentIndex();
    }

    @Override
    public void close() {
        cursor.close();
    }
}
