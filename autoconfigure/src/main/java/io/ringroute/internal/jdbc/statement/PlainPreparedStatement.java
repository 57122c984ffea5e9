package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.StatementOptions;
import java.io.InputStream;
import java.io.Reader;
import java.math.BigDecimal;
import java.net.URL;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Date;
import java.sql.NClob;
import java.sql.ParameterMetaData;
import java.sql.PreparedStatement;
import java.sql.Ref;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.RowId;
import java.sql.SQLException;
import java.sql.SQLType;
import java.sql.SQLXML;
import java.sql.Time;
import java.sql.Timestamp;
import java.util.Calendar;
import org.jspecify.annotations.Nullable;

/** A prepared statement of the application's. Written out, because a reflective proxy allocates on each call. */
final class PlainPreparedStatement extends PlainStatement implements PreparedStatement {

    private interface ZonedSetter<T> {
        void set(PreparedStatement target, int position, T value, Calendar zone) throws SQLException;
    }

    private final Request request;
    final Arguments arguments;

    PlainPreparedStatement(PlainStatements shared, ShardConnection connection, String sql, StatementOptions options) {
        super(shared, connection, options);
        arguments = new Arguments(sql.length());
        request = new Request(sql, arguments, options);
    }

    @Override
    Request request(String sql, @Nullable Object keys) throws SQLException {
        throw new SQLException("A prepared statement cannot be given another text.", "42809");
    }

    @Override
    Request ownRequest() {
        return request;
    }

    @Override
    public ResultSet executeQuery() throws SQLException {
        return query(request);
    }

    @Override
    public int executeUpdate() throws SQLException {
        return update(request);
    }

    @Override
    public long executeLargeUpdate() throws SQLException {
        return largeUpdate(request);
    }

    @Override
    public boolean execute() throws SQLException {
        return execute(request);
    }

    @Override
    public void addBatch() throws SQLException {
        addToBatch(new Request(request.sql(), arguments.copy(), options));
    }

    @Override
    public void clearParameters() {
        arguments.clear();
    }

    @Override
    public @Nullable ResultSetMetaData getMetaData() throws SQLException {
        return physicals.latest() instanceof PreparedStatement executed && results.isOfOneStatement()
                ? executed.getMetaData()
                : describer(request).getMetaData();
    }

    @Override
    public ParameterMetaData getParameterMetaData() throws SQLException {
        return describer(request).getParameterMetaData();
    }

    @Override
    public String toString() {
        return request.sql();
    }

    /** The day depends on the zone, so the value is hidden from routing. */
    private <T> void putInZone(int index, T value, Calendar calendar, ZonedSetter<T> setter) throws SQLException {
        T time = HeldValues.copyOf(value);
        Calendar zone = HeldValues.copyOf(calendar);
        arguments.putObject(
                index, zone == null ? time : zone, (target, at, shown) -> setter.set(target, at, time, zone));
    }

    @Override
    public void setNull(int index, int type) throws SQLException {
        arguments.putObject(index, null, (target, at, none) -> target.setNull(at, type));
    }

    @Override
    public void setNull(int index, int type, String typeName) throws SQLException {
        arguments.putObject(index, null, (target, at, none) -> target.setNull(at, type, typeName));
    }

    @Override
    public void setBoolean(int index, boolean value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setBoolean);
    }

    @Override
    public void setByte(int index, byte value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setByte);
    }

    @Override
    public void setShort(int index, short value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setShort);
    }

    @Override
    public void setInt(int index, int value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setInt);
    }

    @Override
    public void setLong(int index, long value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setLong);
    }

    @Override
    public void setFloat(int index, float value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setFloat);
    }

    @Override
    public void setDouble(int index, double value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setDouble);
    }

    @Override
    public void setBigDecimal(int index, BigDecimal value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setBigDecimal);
    }

    @Override
    public void setString(int index, String value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setString);
    }

    @Override
    public void setNString(int index, String value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setNString);
    }

    @Override
    public void setRef(int index, Ref value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setRef);
    }

    @Override
    public void setBlob(int index, Blob value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setBlob);
    }

    @Override
    public void setClob(int index, Clob value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setClob);
    }

    @Override
    public void setNClob(int index, NClob value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setNClob);
    }

    @Override
    public void setArray(int index, Array value) throws SQLException {
        arguments.put(index, HeldValues.copyOf(value), PreparedStatement::setArray);
    }

    @Override
    public void setURL(int index, URL value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setURL);
    }

    @Override
    public void setRowId(int index, RowId value) throws SQLException {
        arguments.put(index, value, PreparedStatement::setRowId);
    }

    @Override
    public void setSQLXML(int index, SQLXML value) throws SQLException {
        arguments.putXml(index, value);
    }

    @Override
    public void setBytes(int index, byte[] value) throws SQLException {
        arguments.put(index, HeldValues.copyOf(value), PreparedStatement::setBytes);
    }

    @Override
    public void setDate(int index, Date value) throws SQLException {
        arguments.put(index, HeldValues.copyOf(value), PreparedStatement::setDate);
    }

    @Override
    public void setTime(int index, Time value) throws SQLException {
        arguments.put(index, HeldValues.copyOf(value), PreparedStatement::setTime);
    }

    @Override
    public void setTimestamp(int index, Timestamp value) throws SQLException {
        arguments.put(index, HeldValues.copyOf(value), PreparedStatement::setTimestamp);
    }

    @Override
    public void setDate(int index, Date value, Calendar calendar) throws SQLException {
        putInZone(index, value, calendar, (target, at, time, zone) -> target.setDate(at, time, zone));
    }

    @Override
    public void setTime(int index, Time value, Calendar calendar) throws SQLException {
        putInZone(index, value, calendar, (target, at, time, zone) -> target.setTime(at, time, zone));
    }

    @Override
    public void setTimestamp(int index, Timestamp value, Calendar calendar) throws SQLException {
        putInZone(index, value, calendar, (target, at, time, zone) -> target.setTimestamp(at, time, zone));
    }

    @Override
    public void setObject(int index, Object value) throws SQLException {
        arguments.putObject(index, value, PreparedStatement::setObject);
    }

    @Override
    public void setObject(int index, Object value, int type) throws SQLException {
        arguments.putObject(index, value, (target, at, object) -> target.setObject(at, object, type));
    }

    @Override
    public void setObject(int index, Object value, int type, int scale) throws SQLException {
        arguments.putObject(index, value, (target, at, object) -> target.setObject(at, object, type, scale));
    }

    @Override
    public void setObject(int index, Object value, SQLType type) throws SQLException {
        arguments.putObject(index, value, (target, at, object) -> target.setObject(at, object, type));
    }

    @Override
    public void setObject(int index, Object value, SQLType type, int scale) throws SQLException {
        arguments.putObject(index, value, (target, at, object) -> target.setObject(at, object, type, scale));
    }

    @Override
    public void setAsciiStream(int index, InputStream value) throws SQLException {
        arguments.putBytes(index, value, -1, PreparedStatement::setAsciiStream);
    }

    @Override
    public void setAsciiStream(int index, InputStream value, int length) throws SQLException {
        arguments.putBytes(index, value, length, (target, at, held) -> target.setAsciiStream(at, held, length));
    }

    @Override
    public void setAsciiStream(int index, InputStream value, long length) throws SQLException {
        arguments.putBytes(index, value, length, (target, at, held) -> target.setAsciiStream(at, held, length));
    }

    @Override
    public void setBinaryStream(int index, InputStream value) throws SQLException {
        arguments.putBytes(index, value, -1, PreparedStatement::setBinaryStream);
    }

    @Override
    public void setBinaryStream(int index, InputStream value, int length) throws SQLException {
        arguments.putBytes(index, value, length, (target, at, held) -> target.setBinaryStream(at, held, length));
    }

    @Override
    public void setBinaryStream(int index, InputStream value, long length) throws SQLException {
        arguments.putBytes(index, value, length, (target, at, held) -> target.setBinaryStream(at, held, length));
    }

    @Override
    public void setBlob(int index, InputStream value) throws SQLException {
        arguments.putBytes(index, value, -1, PreparedStatement::setBlob);
    }

    @Override
    public void setBlob(int index, InputStream value, long length) throws SQLException {
        arguments.putBytes(index, value, length, (target, at, held) -> target.setBlob(at, held, length));
    }

    @Override
    public void setCharacterStream(int index, Reader value) throws SQLException {
        arguments.putText(index, value, -1, PreparedStatement::setCharacterStream);
    }

    @Override
    public void setCharacterStream(int index, Reader value, int length) throws SQLException {
        arguments.putText(index, value, length, (target, at, held) -> target.setCharacterStream(at, held, length));
    }

    @Override
    public void setCharacterStream(int index, Reader value, long length) throws SQLException {
        arguments.putText(index, value, length, (target, at, held) -> target.setCharacterStream(at, held, length));
    }

    @Override
    public void setNCharacterStream(int index, Reader value) throws SQLException {
        arguments.putText(index, value, -1, PreparedStatement::setNCharacterStream);
    }

    @Override
    public void setNCharacterStream(int index, Reader value, long length) throws SQLException {
        arguments.putText(index, value, length, (target, at, held) -> target.setNCharacterStream(at, held, length));
    }

    @Override
    public void setClob(int index, Reader value) throws SQLException {
        arguments.putText(index, value, -1, PreparedStatement::setClob);
    }

    @Override
    public void setClob(int index, Reader value, long length) throws SQLException {
        arguments.putText(index, value, length, (target, at, held) -> target.setClob(at, held, length));
    }

    @Override
    public void setNClob(int index, Reader value) throws SQLException {
        arguments.putText(index, value, -1, PreparedStatement::setNClob);
    }

    @Override
    public void setNClob(int index, Reader value, long length) throws SQLException {
        arguments.putText(index, value, length, (target, at, held) -> target.setNClob(at, held, length));
    }

    @Override
    @Deprecated
    public void setUnicodeStream(int index, InputStream value, int length) throws SQLException {
        arguments.putBytes(index, value, length, (target, at, held) -> target.setUnicodeStream(at, held, length));
    }
}
